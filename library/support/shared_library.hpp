#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

namespace gemmlt {

// A runtime opened with dlopen, in local scope. It is never closed: GPU runtimes do not survive that.
class SharedLibrary {
 public:
  // A copy that the process already has, else the first of `names` that is installed, else nothing.
  // One that is installed but cannot be loaded is an error.
  static std::optional<SharedLibrary> open(std::initializer_list<const char*> names);

  const std::string& name() const { return name_; }
  bool has(const char* symbol) const;

  // Converts to whichever function pointer it initialises.
  struct Symbol {
    void* address;
    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };
  Symbol operator[](const char* symbol) const;

 private:
  SharedLibrary(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}

  void* handle_;
  std::string name_;
};

}  // namespace gemmlt
