// The parts of the names in kernels.metal. Each starts with a public function that uses it.
#pragma once

#include <string>
#include <type_traits>

#include "grid/mirrored_fold_threads.h"
#include "metal/arguments.h"

namespace plica::metal {

template <class T>
std::string type_name() {
  if (std::is_same_v<T, grid::Boolean>) return "Boolean";
  if (std::is_same_v<T, math::Float16>) return "Float16";
  if (std::is_same_v<T, math::BFloat16>) return "BFloat16";
  if (std::is_same_v<T, float>) return "float";
  return std::string(std::is_signed_v<T> ? "I" : "U").append(std::to_string(8 * sizeof(T)));
}

inline std::string name_of(grid::BandThread) { return "band"; }
inline std::string name_of(grid::SparseBandThread) { return "band_sparse"; }
inline std::string name_of(grid::IndicesThread) { return "tril_indices"; }
inline std::string name_of(grid::PackThread) { return "tril_pack"; }
inline std::string name_of(grid::UnpackThread) { return "tril_unpack"; }
inline std::string name_of(grid::SegsumThread) { return "segsum"; }
inline std::string name_of(grid::SegsumStripThread) { return "segsum_strips"; }
inline std::string name_of(grid::SegsumRowThread) { return "segsum_rows"; }
inline std::string name_of(grid::UnfoldThread) { return "unfold"; }
inline std::string name_of(grid::ShortUnfoldThread) { return "unfold_short"; }
inline std::string name_of(grid::SquareUnfoldThread) { return "unfold_squares"; }
inline std::string name_of(grid::SlideThread) { return "fold_sliding"; }
inline std::string name_of(grid::FilterGatherThread) { return "local_filter_x_rest"; }
inline std::string name_of(grid::IntegerSum) { return "fold_integers"; }

template <bool Regular>
std::string name_of(grid::GeneralUnfoldThread<Regular>) {
  return "unfold_general";
}

template <int Batch, bool MayDilate>
std::string name_of(grid::FoldThread<Batch, MayDilate>) {
  return "fold";
}

template <class T, bool Weighted>
std::string name_of(grid::OwnSum<T, Weighted>) {
  return Weighted ? "fold_weighted" : "fold_general";
}

template <class Total>
std::string name_of(grid::ConvertedSum<Total>) {
  return "fold_converted";
}

template <class Kind, int Batch, bool Padded>
std::string name_of(grid::GeneralFoldThread<Kind, Batch, Padded>) {
  return name_of(Kind{});
}

template <int Batch>
std::string name_of(grid::MirroredFoldThread<Batch>) {
  return "fold_general";
}

template <int Channels, bool Slides, bool Adjoint>
std::string name_of(grid::FilterThread<Channels, Slides, Adjoint>) {
  return std::string(Adjoint ? "local_filter_x" : "local_filter")
      .append(Slides ? "_sliding" + std::to_string(Channels) : "");
}

template <bool Slides>
std::string name_of(grid::FilterWeightsThread<Slides>) {
  return Slides ? "local_filter_weights_sliding" : "local_filter_weights";
}

template <class Total, bool Converts>
std::string name_of(grid::BlendThread<Total, Converts>) {
  return Converts ? "map_tiles_converted" : "map_tiles";
}

}  // namespace plica::metal
