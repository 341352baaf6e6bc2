#include "runtime/cpu/window_tiles.h"

#include <absl/container/inlined_vector.h>

#include <optional>

namespace mindspore::runtime {
namespace {

/// Where tap 0 of a window lies, perhaps outside its image.
struct WindowOrigin {
  int64_t image;
  Windows::Axes at;
};

bool IsWithin(int64_t position, int64_t size) { return static_cast<uint64_t>(position) < static_cast<uint64_t>(size); }

/// One line of taps, for the rows of a tile. `lines` has null for a row on the padding.
Segment *AddLine(const Windows &w, std::span<const WindowOrigin> origins,
                 const std::array<const float *, Segment::kRows> &lines, int64_t first_tap, int64_t start,
                 int64_t shared_end, const float *zeros, Segment *next) {
  for (int64_t tap = 0, run = 1; tap < w.kernel[2]; tap += run) {
    run = tap == first_tap && shared_end > tap ? shared_end - tap : 1;
    bool meets_image = false;
    next->rows.fill(zeros);
    for (size_t i = 0; i < origins.size(); ++i) {
      const int64_t x = origins[i].at[2] + tap * w.dilations[2];
      if (lines[i] == nullptr || !IsWithin(x, w.image[2])) continue;
      next->rows[i] = lines[i] + x * w.channels;
      meets_image = true;
    }
    next->start = start + tap * w.channels;
    next->length = run * w.channels;
    if (meets_image) ++next;
  }
  return next;
}

/// The same for all lines of taps, where the windows are neighbours that stay clear of the padding at both sides.
Segment *AddNeighbours(const Windows &w, const WindowOrigin &origin, int64_t rows, const float *input, Segment *next) {
  const int64_t run = w.dilations[2] == 1 ? w.kernel[2] : 1;
  const int64_t apart = w.strides[2] * w.channels;
  for (int64_t plane = 0, z = origin.at[0], start = 0; plane < w.kernel[0]; ++plane, z += w.dilations[0]) {
    for (int64_t row = 0, y = origin.at[1]; row < w.kernel[1];
         ++row, y += w.dilations[1], start += w.kernel[2] * w.channels) {
      if (!IsWithin(z, w.image[0]) || !IsWithin(y, w.image[1])) continue;
      const float *line =
        input + (((origin.image * w.image[0] + z) * w.image[1] + y) * w.image[2] + origin.at[2]) * w.channels;
      for (int64_t tap = 0; tap < w.kernel[2]; tap += run, ++next) {
#pragma GCC unroll 6
        for (int64_t i = 0; i < Segment::kRows; ++i)
          next->rows[i] = line + tap * w.dilations[2] * w.channels + std::min(i, rows - 1) * apart;
        next->start = start + tap * w.channels;
        next->length = run * w.channels;
      }
    }
  }
  return next;
}

}  // namespace

int64_t WindowTiler::RoomFor(const Job &job, int64_t pixels) {
  const Windows::Axes &kernel = job.windows.kernel;
  const int64_t tile_bytes = int64_t{sizeof(RowTile)} + kernel[0] * kernel[1] * kernel[2] * int64_t{sizeof(Segment)};
  return MostTiles(job, pixels) * tile_bytes / int64_t{sizeof(float)};
}

WindowTiler::WindowTiler(const Job &job, int64_t most_pixels, float *room)
    : job_(job),
      tiles_(reinterpret_cast<RowTile *>(room)),
      segments_(reinterpret_cast<Segment *>(tiles_ + MostTiles(job, most_pixels))) {}

std::span<const RowTile> WindowTiler::TilesOf(int64_t first, int64_t count) {
  next_tile_ = tiles_;
  next_segment_ = segments_;
  if (!job_.is_transposed) AddWindows(first, count);
  const int64_t width = job_.windows.image[2];
  const int64_t stride = job_.windows.strides[2];
  for (int64_t pixel = first, length = 0; job_.is_transposed && pixel < first + count; pixel += length) {
    length = std::min(width - pixel % width, first + count - pixel);
    for (int64_t phase = 0; phase < std::min(stride, length); ++phase) {
      AddPhase(pixel / width, pixel % width + phase, (length - phase + stride - 1) / stride);
    }
  }
  return {tiles_, next_tile_};
}

void WindowTiler::AddWindows(int64_t first, int64_t count) {
  const Windows w = job_.windows;
  const int64_t line = first / w.counts[2];
  Windows::Axes index = {line / w.counts[1] % w.counts[0], line % w.counts[1], first % w.counts[2]};
  int64_t image = line / (w.counts[0] * w.counts[1]);
  const int64_t tiles = MostTiles(job_, count);
  const int64_t least_rows = count / tiles;
  const int64_t taller_tiles = count % tiles;
  for (int64_t tile = 0; tile < tiles; ++tile) {
    const int64_t rows = least_rows + (tile < taller_tiles ? 1 : 0);
    const int64_t left = index[2] * w.strides[2] - w.pads[2];
    if (index[2] + rows < w.counts[2] && left >= 0 &&
        left + (rows - 1) * w.strides[2] + (w.kernel[2] - 1) * w.dilations[2] < w.image[2]) {
      Segment *begin = next_segment_;
      next_segment_ =
        AddNeighbours(w, {image, {index[0] * w.strides[0] - w.pads[0], index[1] * w.strides[1] - w.pads[1], left}},
                      rows, job_.input, begin);
      *next_tile_++ = {first * job_.columns, rows, {begin, next_segment_}};
      first += rows;
      index[2] += rows;
      continue;
    }
    std::array<WindowOrigin, Segment::kRows> origins;
    // The taps of a line that lie on the image for all rows are one segment.
    int64_t first_tap = 0;
    int64_t shared_end = w.dilations[2] == 1 ? w.kernel[2] : 0;
    for (WindowOrigin &origin : std::span(origins).first(rows)) {
      origin.image = image;
      for (size_t axis = 0; axis < index.size(); ++axis) origin.at[axis] = index[axis] * w.strides[axis] - w.pads[axis];
      first_tap = std::max(first_tap, -origin.at[2]);
      shared_end = std::min(shared_end, w.image[2] - origin.at[2]);
      size_t axis = index.size();
      for (; axis > 0 && ++index[axis - 1] == w.counts[axis - 1]; --axis) index[axis - 1] = 0;
      if (axis == 0) ++image;
    }
    Segment *begin = next_segment_;
    for (int64_t plane = 0; plane < w.kernel[0]; ++plane) {
      for (int64_t row = 0; row < w.kernel[1]; ++row) {
        std::array<const float *, Segment::kRows> lines{};
        for (int64_t i = 0; i < rows; ++i) {
          const int64_t z = origins[i].at[0] + plane * w.dilations[0];
          const int64_t y = origins[i].at[1] + row * w.dilations[1];
          if (!IsWithin(z, w.image[0]) || !IsWithin(y, w.image[1])) continue;
          lines[i] = job_.input + ((origins[i].image * w.image[0] + z) * w.image[1] + y) * w.image[2] * w.channels;
        }
        const int64_t start = (plane * w.kernel[1] + row) * w.kernel[2] * w.channels;
        next_segment_ =
          AddLine(w, std::span(origins).first(rows), lines, first_tap, start, shared_end, job_.zeros, next_segment_);
      }
    }
    *next_tile_++ = {first * job_.columns, rows, {begin, next_segment_}};
    first += rows;
  }
}

/// Pixels of a transposed convolution that are a stride apart have the same taps, on neighbouring pixels of the input.
void WindowTiler::AddPhase(int64_t line, int64_t x, int64_t count) {
  struct Tap {
    const float *line;
    int64_t x;
    int64_t start;
  };
  const Windows &w = job_.windows;
  const auto source = [&](size_t axis, int64_t position, int64_t tap) -> std::optional<int64_t> {
    const int64_t reach = position + w.pads[axis] - tap * w.dilations[axis];
    return reach % w.strides[axis] == 0 ? std::optional(reach / w.strides[axis]) : std::nullopt;
  };
  absl::InlinedVector<Tap, 64> taps;
  const int64_t image = line / (w.image[0] * w.image[1]);
  for (int64_t number = 0; number < w.kernel[0] * w.kernel[1]; ++number) {
    const int64_t z = source(0, line / w.image[1] % w.image[0], number / w.kernel[1]).value_or(-1);
    const int64_t y = source(1, line % w.image[1], number % w.kernel[1]).value_or(-1);
    if (!IsWithin(z, w.counts[0]) || !IsWithin(y, w.counts[1])) continue;
    const float *pixels = job_.input + ((image * w.counts[0] + z) * w.counts[1] + y) * w.counts[2] * w.channels;
    for (int64_t tap = 0; tap < w.kernel[2]; ++tap) {
      if (const std::optional<int64_t> from = source(2, x, tap))
        taps.push_back({pixels, *from, (number * w.kernel[2] + tap) * w.channels});
    }
  }
  for (int64_t done = 0; done < count; done += job_.tile_rows) {
    const int64_t rows = std::min(job_.tile_rows, count - done);
    Segment *begin = next_segment_;
    for (const Tap &tap : taps) {
      if (tap.x + done + rows <= 0 || tap.x + done >= w.counts[2]) continue;
      *next_segment_ = {.start = tap.start, .length = w.channels};
      for (int64_t i = 0; i < Segment::kRows; ++i) {
        next_segment_->rows[i] =
          IsWithin(tap.x + done + i, w.counts[2]) ? tap.line + (tap.x + done + i) * w.channels : job_.zeros;
      }
      ++next_segment_;
    }
    *next_tile_++ = {(line * w.image[2] + x + done * w.strides[2]) * job_.columns, rows, {begin, next_segment_}};
  }
}

}  // namespace mindspore::runtime
