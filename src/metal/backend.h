// The Metal back end. It lists launches, which the caller submits.
#pragma once

#include <vector>

#include "plan/filter.h"
#include "plan/formula.h"
#include "plan/gamma.h"
#include "plan/tiles.h"
#include "plan/triangle.h"
#include "plan/window.h"
#include "plica/metal.h"

namespace plica::metal {

using Launches = std::vector<Launch>;

void run(const plan::Gamma& gamma, Launches& launches);
void run(const plan::Formula& formula, Launches& launches);
void run(const plan::Band& band, Launches& launches);
void run(const plan::Indices& indices, Launches& launches);
void run(const plan::Unfold& unfold, Launches& launches);
void run(const plan::Packing& packing, Launches& launches);
void run(const plan::Segsum& segsum, Launches& launches);
void run(const plan::SegsumBackward& backward, Launches& launches);
void run(const plan::Fold& fold, Launches& launches);
void run(const plan::Blend& blend, Launches& launches);
void run(const plan::Filter& filter, Launches& launches);

}  // namespace plica::metal
