#include "runtime/cpu/convert.h"

#include "runtime/cpu/kernels.h"

namespace plica::cpu {

template <class T>
Reader<T> reader_of(DType dtype, LongIntegers long_integers) {
  return std::get<Conversions<T>>(kernels().conversions).reader(dtype, long_integers);
}

template <class T>
Writer<T> writer_of(DType dtype) {
  return std::get<Conversions<T>>(kernels().conversions).writer(dtype);
}

template Reader<float> reader_of(DType, LongIntegers);
template Reader<double> reader_of(DType, LongIntegers);
template Writer<float> writer_of(DType);
template Writer<double> writer_of(DType);

}  // namespace plica::cpu
