#include "formula/metal/writer.h"

#include <algorithm>
#include <utility>

namespace plica::metal {
namespace {

std::string joined(const Terms& terms, bool with_types) {
  std::string list;
  for (const Term* term : terms)
    list += (list.empty() ? "" : ", ") + (with_types ? term->type + " " : "") + term->text;
  return list;
}

}  // namespace

Writer& Writer::current() {
  thread_local Writer writer;
  return writer;
}

const Term* Writer::literal(const std::string& type, const std::string& value) {
  return &*terms_.insert({type, value}).first;
}

const Term* Writer::variable(const std::string& prefix, const std::string& type,
                             const std::string& value) {
  const std::string name = prefix + std::to_string(draft_.scope.variables++);
  statement(type + " " + name + " = " + value + ";");
  return literal(type, name);
}

const Term* Writer::step(const std::string& type, const std::string& expression) {
  const auto [place, is_new] = draft_.scope.steps.try_emplace(expression);
  if (is_new) place->second = variable("v", type, expression);
  return place->second;
}

void Writer::statement(const std::string& line) {
  const auto is_replaying = [](const Path& path) { return path.asked < path.replayed; };
  if (std::ranges::none_of(draft_.paths, is_replaying)) draft_.text += "  " + line + "\n";
}

bool Writer::branch(const Term* test) {
  const auto [place, is_new] = draft_.scope.answers.try_emplace(test);
  if (!is_new) return place->second;
  Path& path = draft_.paths.back();
  if (path.asked == path.answers.size()) {
    statement("if (" + test->text + ") {");
    path.answers.push_back(true);
  }
  return place->second = path.answers[path.asked++];
}

// Each path ends in a jump, so what follows an `if` is its other side.
void Writer::for_each_path(const std::function<std::string()>& body) {
  const Scope before = draft_.scope;
  draft_.paths.emplace_back();
  while (true) {
    statement(body());
    draft_.scope = before;
    std::vector<bool> answers = draft_.paths.back().answers;
    while (!answers.empty() && !answers.back()) answers.pop_back();
    if (answers.empty()) break;
    statement("}");
    answers.back() = false;
    draft_.paths.back() = {answers, 0, answers.size()};
  }
  draft_.paths.pop_back();
}

Terms Writer::loop(const Term* guard, const Terms& start,
                   const std::function<const Term*(Terms&)>& round) {
  Terms carried;
  for (const Term* term : start) carried.push_back(variable("s", term->type, term->text));
  statement(guard != nullptr ? "if (" + guard->text + ") for (;;) {" : "for (;;) {");
  for_each_path([&] {
    Terms state;
    for (const Term* term : carried) state.push_back(variable("v", term->type, term->text));
    const Term* more = round(state);
    for (std::size_t i = 0; i < state.size(); ++i)
      statement(carried[i]->text + " = " + state[i]->text + ";");
    return "if (" + more->text + ") continue; else break;";
  });
  statement("}");
  return carried;
}

std::string Writer::block(const std::function<std::string()>& body) {
  Draft outer = std::exchange(draft_, {});
  for_each_path(body);
  return "{\n" + std::exchange(draft_, std::move(outer)).text + "}\n";
}

Terms Writer::call(const std::string& name, const void* key, const Terms& arguments,
                   const std::function<Terms(const Terms&)>& body) {
  const auto type_of = [](const Routine& routine) {
    return "Values<" + routine.type + ", " + std::to_string(routine.results) + ">";
  };
  const auto [place, is_new] = routines_.try_emplace({key, in_pairs});
  Routine& routine = place->second;
  if (is_new) {
    routine.name = name + "_" + std::to_string(routines_.size());
    Terms parameters;
    for (const Term* term : arguments)
      parameters.push_back(
          literal(term->type, std::string("a").append(std::to_string(parameters.size()))));
    const std::string code = block([&] {
      const Terms results = body(parameters);
      routine.type = results[0]->type;
      routine.results = results.size();
      return "return {{" + joined(results, false) + "}};";
    });
    text += (routine.type == "float" ? "PLICA_FN " : "PLICA_RARE ") + type_of(routine) + " " +
            routine.name + "(" + joined(parameters, true) + ") " + code;
  }
  const Term* all = step(type_of(routine), routine.name + "(" + joined(arguments, false) + ")");
  Terms results;
  for (std::size_t i = 0; i < routine.results; ++i)
    results.push_back(literal(routine.type, all->text + ".at[" + std::to_string(i) + "]"));
  return results;
}

}  // namespace plica::metal
