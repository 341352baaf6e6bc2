#pragma once

#include "ops/expansion.h"

namespace mindspore::ops {

/// Those of the named attributes that the op has, for passing on to another op.
AttrMap WindowAttrs(const Expansion &op, std::initializer_list<std::string_view> names);

/// The stretch from the start of an op's first window to the end of its last. An image that is padded and cut to it
/// needs no more padding, whatever the op's attributes say.
class WindowFrame {
 public:
  /// There is a window for each position of `windowed`. `kernel` lists the sizes of one.
  WindowFrame(Expansion &op, Ref image, Ref windowed, Ref kernel);

  /// For what has the spatial sizes of the image.
  Ref Framed(Ref x) const;
  /// The reverse, with zeros where no window lies.
  Ref Unframed(Ref x) const;
  /// Adds each element of `windowed` to all the positions of the image in its window.
  Ref Spread(Ref windowed) const;
  /// How many positions of the image each window covers, as `[1, 1, *windows]`.
  Ref Counts() const;
  /// Ones, as `[1, 1, *image]`.
  Ref Plane() const { return Ones(image_); }

 private:
  Ref Ones(Ref sizes) const;
  Ref Shifted(Ref x, Ref before, Ref start, Ref sizes, Ref own_sizes) const;

  Expansion &op_;
  int64_t axes_;
  Ref kernel_;
  Ref image_;
  Ref frame_{};
  Ref before_{};
};

}  // namespace mindspore::ops
