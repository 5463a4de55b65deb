// Cuts an image into overlapping patches, and averages them back into the image.
#include <plica/plica.h>

#include <iostream>
#include <numeric>
#include <vector>

int main() try {
  std::vector<float> pixels(36);
  std::iota(pixels.begin(), pixels.end(), 1.0F);
  const plica::View image(pixels.data(), {1, 6, 6});
  const plica::Window window = {
      .kernel_size = {4, 4}, .stride = {2}, .layout = plica::WindowLayout::patches};

  const plica::Dims shape = plica::unfold_shape(image, window);
  std::vector<float> values(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies<>()));
  const plica::View patches(values.data(), shape);
  plica::unfold(image, window, patches);

  std::vector<float> mean(36);
  plica::fold(patches, {6, 6}, window, {.reduce = plica::Reduce::mean}, {mean.data(), image.shape});
  std::cout << shape[0] << " patches, whose mean " << (mean == pixels ? "is" : "is not")
            << " the image\n";
  return mean == pixels ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
