#include "utils/error.h"

namespace mindspore {

void RethrowWithin(const std::string &place) {
  const auto placed = [&place](const Error &error) { return place + ": " + error.what(); };
  try {
    throw;
  } catch (const TypeError &error) {
    throw TypeError(placed(error));
  } catch (const ValueError &error) {
    throw ValueError(placed(error));
  } catch (const FileError &error) {
    throw FileError(placed(error));
  } catch (const AllocationError &error) {
    throw AllocationError(placed(error));
  }
}

}  // namespace mindspore
