// Writes Metal functions, a statement at a time, as C++ code runs on the lanes of symbolic.h.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace plica::metal {

// A variable or a literal in the text.
struct Term {
  std::string type;
  std::string text;

  auto operator<=>(const Term&) const = default;
};

using Terms = std::vector<const Term*>;

class Writer {
 public:
  // The one that this thread's lanes write to.
  static Writer& current();

  const Term* literal(const std::string& type, const std::string& text);
  // A variable with the value of an expression that has no effects. Equal ones are written once.
  const Term* step(const std::string& type, const std::string& expression);
  void statement(const std::string& text);

  // The code around it is run again for each answer, and each run is written up to its end.
  bool branch(const Term* test);

  // `round` changes the state, and returns whether to go on. Returns the last state. Where there is
  // a guard, the loop runs only if that holds.
  Terms loop(const Term* guard, const Terms& start,
             const std::function<const Term*(Terms& state)>& round);

  // A call of `body` as a function of its own, which is written once for each `key`.
  Terms call(const std::string& name, const void* key, const Terms& arguments,
             const std::function<Terms(const Terms&)>& body);

  // The braces and statements of a function. `body` returns the last statement.
  std::string block(const std::function<std::string()>& body);

  std::string text;
  bool in_pairs = false;  // whether a double is written as a FloatPair, or else as a Soft

 private:
  struct Scope {
    std::map<std::string, const Term*> steps;
    std::map<const Term*, bool> answers;
    int variables = 0;
  };

  // The answers to a run's branches. The text up to the last of the first `replayed` is written.
  struct Path {
    std::vector<bool> answers;
    std::size_t asked = 0;
    std::size_t replayed = 0;
  };

  struct Draft {
    std::string text;
    Scope scope;
    std::vector<Path> paths;
  };

  struct Routine {
    std::string name;
    std::string type;
    std::size_t results;
  };

  const Term* variable(const std::string& prefix, const std::string& type,
                       const std::string& value);
  void for_each_path(const std::function<std::string()>& body);

  std::set<Term> terms_;
  std::map<std::pair<const void*, bool>, Routine> routines_;
  Draft draft_;
};

struct InPairs {
  InPairs() { Writer::current().in_pairs = true; }
  InPairs(const InPairs&) = delete;
  InPairs& operator=(const InPairs&) = delete;
  ~InPairs() { Writer::current().in_pairs = false; }
};

}  // namespace plica::metal
