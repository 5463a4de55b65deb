#include "runtime/metal/launch.h"
#include "window/folding/general_launch.h"

namespace plica::grid {

// As in kernels.metal.
static std::string name_of(UnfoldThread) { return "unfold"; }
static std::string name_of(ShortUnfoldThread) { return "unfold_short"; }
static std::string name_of(SquareUnfoldThread) { return "unfold_squares"; }
static std::string name_of(SlideThread) { return "fold_sliding"; }
static std::string name_of(IntegerSum) { return "fold_integers"; }

template <bool Regular>
static std::string name_of(GeneralUnfoldThread<Regular>) {
  return "unfold_general";
}

template <int Batch, bool MayDilate>
static std::string name_of(FoldThread<Batch, MayDilate>) {
  return "fold";
}

template <class T, bool Weighted>
static std::string name_of(OwnSum<T, Weighted>) {
  return Weighted ? "fold_weighted" : "fold_general";
}

template <class Total>
static std::string name_of(ConvertedSum<Total>) {
  return "fold_converted";
}

template <class Kind, int Batch, bool Padded>
static std::string name_of(GeneralFoldThread<Kind, Batch, Padded>) {
  return name_of(Kind{});
}

template <int Batch>
static std::string name_of(MirroredFoldThread<Batch>) {
  return "fold_general";
}

}  // namespace plica::grid

namespace plica::metal {

void run(const plan::Unfold& unfold, Launches& launches) {
  unfold.is_plain() ? list_on_grid(unfold, launches)
                    : list_on_grid(plan::GeneralUnfold{unfold}, launches);
}

void run(const plan::Fold& fold, Launches& launches) {
  const double steps =
      kStepsOfCopy * fold.depth.overlap() * fold.rows.overlap() * fold.cols.overlap();
  fold.is_plain() ? list_on_grid(fold, launches, steps)
                  : list_on_grid(plan::GeneralFold{fold}, launches, steps);
}

}  // namespace plica::metal
