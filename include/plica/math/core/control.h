// Loops and branches on a lane of several numbers.
#pragma once

#include "plica/math/core/lane.h"

namespace plica::math {

// Metal's lanes specialise it, and must be told which state the code changes.
template <class Test>
struct Control {
  template <class State, class Round>
  static PLICA_FN void loop(State& /*state*/, const Round& round) {
    while (any(round())) {
    }
  }

  template <class State, class Body>
  static PLICA_FN void branch(Test test, State& /*state*/, const Body& body) {
    if (any(test)) body();
  }
};

// Repeats `round` until the test that it returns holds for no number. It changes only `state`.
template <class State, class Round>
PLICA_FN void iterate(State& state, const Round& round) {
  Control<decltype(round())>::loop(state, round);
}

// Runs `body` if the test holds for any number. It changes only those numbers of `state`.
template <class Test, class State, class Body>
PLICA_FN void when(Test test, State& state, const Body& body) {
  Control<Test>::branch(test, state, body);
}

}  // namespace plica::math
