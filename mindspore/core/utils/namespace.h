#pragma once

// Every later `namespace mindspore`, a user's included, reopens this one. Source keeps MindSpore's spelling while the
// linker sees other names, so primir and MindSpore can share a process.
inline namespace primir_v1 {
namespace mindspore {}
}  // namespace primir_v1
