// Each function of release 0.1 keeps its name and its exact type.
#include <gtest/gtest.h>

#include "plica/plica.h"

namespace plica {
namespace {

template <class Signature>
bool exists(Signature* function) {
  return function != nullptr;
}

TEST(Released, FunctionsKeepTheirTypes) {
  using In = const ConstView&;
  using Out = const View&;
  using With = const Context&;
  using Int = std::int64_t;
  EXPECT_TRUE(exists<int()>(get_num_threads));
  EXPECT_TRUE(exists<void(Int)>(set_num_threads));
  EXPECT_TRUE(exists<std::string_view()>(instruction_set));
  EXPECT_TRUE(exists<std::vector<std::string_view>()>(instruction_sets));
  EXPECT_TRUE(exists<bool()>(built_with_cuda));
  EXPECT_TRUE(exists<std::vector<std::string>()>(cuda_devices));
  EXPECT_TRUE(exists<std::string_view()>(version));
  EXPECT_TRUE(exists<void(In, Out, With)>(lgamma));
  EXPECT_TRUE(exists<void(In, Out, With)>(digamma));
  EXPECT_TRUE(exists<void(In, Out, With)>(trigamma));
  EXPECT_TRUE(exists<void(Int, In, Out, With)>(polygamma));
  EXPECT_TRUE(exists<Dims(Int, In)>(polygamma_shape));
  EXPECT_TRUE(exists<void(In, In, Out, With)>(lbeta));
  EXPECT_TRUE(exists<void(In, In, Out, With)>(log_rising));
  EXPECT_TRUE(exists<void(In, In, Out, With)>(log_binomial));
  EXPECT_TRUE(exists<void(In, In, In, Out, With)>(nb_log_prob));
  EXPECT_TRUE(exists<void(In, In, In, In, Out, With)>(nb_log_prob));
  EXPECT_TRUE(exists<void(In, Int, Out, With)>(dirichlet_expectation));
  EXPECT_TRUE(exists<void(In, In, Int, Out, With)>(dirichlet_kl));
  EXPECT_TRUE(exists<Dims(std::initializer_list<Dims>)>(broadcast_shape));
  EXPECT_TRUE(exists<void(In, Int, Out, With)>(triu));
  EXPECT_TRUE(exists<void(In, Int, Out, With)>(tril));
  EXPECT_TRUE(exists<void(In, Int, const Fill&, Out, With)>(triu));
  EXPECT_TRUE(exists<void(In, Int, const Fill&, Out, With)>(tril));
  EXPECT_TRUE(exists<void(In, Int, Int, const Fill&, Out, With)>(band));
  EXPECT_TRUE(exists<void(In, Int, Out, With)>(triu_pack));
  EXPECT_TRUE(exists<void(In, Int, Out, With)>(tril_pack));
  EXPECT_TRUE(exists<void(In, Int, Int, Int, const Fill&, Out, With)>(triu_unpack));
  EXPECT_TRUE(exists<void(In, Int, Int, Int, const Fill&, Out, With)>(tril_unpack));
  EXPECT_TRUE(exists<void(In, Out, With)>(segsum));
  EXPECT_TRUE(exists<void(Int, Int, Int, Out, With)>(triu_indices));
  EXPECT_TRUE(exists<void(Int, Int, Int, Out, With)>(tril_indices));
  EXPECT_TRUE(exists<Dims(In)>(triangle_shape));
  EXPECT_TRUE(exists<Dims(In, Int)>(triu_pack_shape));
  EXPECT_TRUE(exists<Dims(In, Int)>(tril_pack_shape));
  EXPECT_TRUE(exists<Dims(In, Int, Int, Int)>(triu_unpack_shape));
  EXPECT_TRUE(exists<Dims(In, Int, Int, Int)>(tril_unpack_shape));
  EXPECT_TRUE(exists<Dims(In)>(segsum_shape));
  EXPECT_TRUE(exists<Dims(Int, Int, Int, DType)>(triu_indices_shape));
  EXPECT_TRUE(exists<Dims(Int, Int, Int, DType)>(tril_indices_shape));
  EXPECT_TRUE(exists<void(In, const Window&, Out, With)>(unfold));
  EXPECT_TRUE(exists<void(In, const Dims&, const Window&, Out, With)>(fold));
  EXPECT_TRUE(exists<void(In, const Dims&, const Window&, const Reduction&, Out, With)>(fold));
  EXPECT_TRUE(exists<void(In, const Dims&, Int, Int, Int, Out, With)>(unfold_backward));
  EXPECT_TRUE(exists<void(In, Int, const Reduction&, Out, With)>(overlap_add));
  EXPECT_TRUE(exists<Dims(In, const Window&)>(unfold_shape));
  EXPECT_TRUE(exists<Dims(In, const Dims&, const Window&, const Reduction&)>(fold_shape));
  EXPECT_TRUE(exists<Dims(In, const Dims&, Int, Int, Int)>(unfold_backward_shape));
  EXPECT_TRUE(exists<Dims(In, Int, const Reduction&)>(overlap_add_shape));
  EXPECT_TRUE(exists<Int(DType)>(size_of));
  EXPECT_TRUE(exists<std::string_view(DType)>(name_of));
  EXPECT_TRUE(exists<Dims(const Dims&)>(contiguous_strides));
  EXPECT_TRUE(exists<std::string_view()>(metal::source));
  EXPECT_TRUE(exists<void*(metal::Location)>(metal::address_of));
}

TEST(Released, AggregatesKeepTheirOrder) {
  std::vector<metal::Launch> launches;
  const Context context = {nullptr, nullptr, &launches};
  EXPECT_EQ(context.launches, &launches);
  const Window window = {{3}, {1}, {0}, {2}, {}, PaddingMode::zeros, WindowLayout::patches};
  EXPECT_EQ(window.stride, Dims{2});
}

}  // namespace
}  // namespace plica
