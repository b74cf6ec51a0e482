// The GPU that --gpu names, and what its data sheet allows.
#pragma once

#include "clients/workloads/request.hpp"
#include "library/select/select.hpp"

namespace gemmlt::clients {

struct NamedGpu {
  Catalog catalog;
  Device device;  // As the library would see it.
};

// By the name of a logic file, of a card that shares one, or of a target. Fails with the names that it knows.
NamedGpu gpuNamed(std::string_view typed);

// The same device with the bandwidth and clock of its own card, where it runs on another's logic.
Device withOwnRates(Device device);

// The least times that a device allows a problem, in microseconds.
struct Roofline {
  double compute = 0;
  double memory = 0;

  // Both are 0 for the host, whose logic has no real figures.
  static Roofline of(const Selector& selector, const Request& request);
  double microseconds() const { return std::max(compute, memory); }
  bool boundByMemory() const { return memory > compute; }
};

}  // namespace gemmlt::clients
