#include "window/segments.h"

#include <limits>

#include "window/padded_cover.h"

namespace plica::plan {
namespace {

// Drops the windows that miss the segment.
Segment trimmed(Segment segment) {
  WindowAxis& axis = segment.axis;
  const Range windows =
      Range{axis.windows_inside(axis.kernel - 1).begin, axis.windows_inside(0).end}.within(
          {0, axis.windows});
  axis.windows = windows.size();
  if (windows.empty()) return segment;
  axis.padding -= windows.begin * axis.stride;
  segment.first_window += windows.begin;
  return segment;
}

// Adds the stretch of padding that starts at `begin`, if a tap may lie in it.
void add_stretch(Segment segment, int64_t begin, int64_t length, PaddingMode mode,
                 std::vector<Segment>& all) {
  WindowAxis& axis = segment.axis;
  const auto source = [&, size = axis.size](int64_t position) {
    return grid::mirrored(position, size, static_cast<grid::Padding>(mode));
  };
  segment.first = source(begin);
  segment.direction = length > 1 ? source(begin + 1) - segment.first : 1;
  axis.size = length;
  axis.padding += begin;
  segment = trimmed(segment);
  if (axis.windows == 0) return;
  segment = trimmed(segment.transposed()).transposed();
  if (axis.kernel > 0) all.push_back(segment);
}

// The first position from `least` on that a tap reads. Far out, only one window or tap is left.
int64_t next_read(WindowAxis axis, int64_t least) {
  const auto first_window = [least](const WindowAxis& each) {
    const int64_t reach = (each.kernel - 1) * each.dilation;
    return std::max<int64_t>(ceil_div(least + each.padding - reach, each.stride), 0);
  };
  const WindowAxis other = axis.transposed();
  if (other.windows - first_window(other) < axis.windows - first_window(axis)) axis = other;
  int64_t next = std::numeric_limits<int64_t>::max();
  for (int64_t window = first_window(axis); window < axis.windows; ++window) {
    const int64_t start = window * axis.stride - axis.padding;
    const int64_t tap = std::max<int64_t>(ceil_div(least - start, axis.dilation), 0);
    next = std::min(next, start + tap * axis.dilation);
  }
  return next;
}

void add_padding(const Segment& part, PaddingMode mode, std::vector<Segment>& all) {
  const WindowAxis& axis = part.axis;
  if (axis.padding > 0) add_stretch(part, -axis.padding, axis.padding, mode, all);
  const int64_t end = axis.size + axis.overhang();
  const int64_t length = mode == PaddingMode::replicate ? axis.overhang()
                         : mode == PaddingMode::reflect ? axis.size - 1
                                                        : axis.size;
  for (int64_t begin = axis.size; begin < end;) {
    const int64_t stretch = std::min(length, end - begin);
    add_stretch(part, begin, stretch, mode, all);
    begin += stretch;
    if (begin < end) begin += (next_read(axis, begin) - begin) / length * length;
  }
}

}  // namespace

std::vector<Segment> segments_of(const WindowAxis& given, PaddingMode mode) {
  const WindowAxis axis = given.tap_shift != 0 ? given.transposed() : given;
  const int64_t regular = axis.windows - (axis.shift != 0 ? 1 : 0);
  std::vector<Segment> all;
  for (const Range windows : {Range{0, regular}, Range{regular, axis.windows}}) {
    if (windows.empty()) continue;
    const Segment part = {.axis = axis.some(windows), .first_window = windows.begin};
    all.push_back(part);
    if (mode != PaddingMode::zeros) add_padding(part, mode_along(axis, mode), all);
  }
  if (given.tap_shift != 0) std::ranges::transform(all, all.begin(), &Segment::transposed);
  return all;
}

}  // namespace plica::plan
