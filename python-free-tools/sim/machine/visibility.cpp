#include "python-free-tools/sim/machine/visibility.hpp"

#include <algorithm>

#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

void raise(Progress& known, Progress news) {
  known = {std::max(known.completed, news.completed), std::max(known.writtenBack, news.writtenBack)};
}

void merge(Knowledge& known, const Knowledge& news) {
  for (const auto& [wave, progress] : news) raise(known[wave], progress);
}

}  // namespace

void View::advance(Progress progress) {
  raise(observed_[name_], progress);
  hasNews_ = true;
}

void View::observe(const Knowledge& knowledge) {
  merge(observed_, knowledge);
  hasNews_ = true;
}

void View::acquire() {
  merge(acquired_, observed_);
  hasNews_ = true;
}

void View::acquireOuter() { merge(inOuterCache_, observed_); }

void View::acquireInner() {
  merge(acquired_, inOuterCache_);
  hasNews_ = true;
}

void View::meet(std::span<View* const> views) {
  Knowledge observed;
  Knowledge acquired;
  for (const View* view : views) {
    if (!view->hasNews_) continue;
    merge(observed, view->observed_);
    merge(acquired, view->acquired_);
  }
  for (View* view : views) {
    merge(view->observed_, observed);
    merge(view->acquired_, acquired);
    view->hasNews_ = false;
    ++view->barriers_;
  }
}

StoreTag Visibility::beginStore(View& view, uint32_t pc, bool needsWriteBack) {
  stores_.push_back({view.name_, ++view.stores_, view.barriers_, pc, needsWriteBack});
  return memory_.nextTag++;
}

void Visibility::checkStore(const View& view, Use use, StoreTag tag, uint64_t address) const {
  const Store& store = stores_[tag - firstTag_];
  const bool sameWorkgroup = store.writer.workgroup == view.name_.workgroup;
  if (store.writer == view.name_ || (sameWorkgroup && store.barriers < view.barriers_)) return;

  const auto covers = [&](const Knowledge& knowledge) {
    const auto known = knowledge.find(store.writer);
    if (known == knowledge.end()) return false;
    return store.number <= (store.needsWriteBack ? known->second.writtenBack : known->second.completed);
  };
  if (covers(use == Use::cachedRead ? view.acquired_ : view.observed_) || allowsRaces) return;

  const char* missing = sameWorkgroup ? "barrier" : "device-scope release";
  stop(FaultKind::unsynchronised,
       "it {} {:#x}, which workgroup {} wave {} wrote at +{:#x}, with no {} in between",
       use == Use::write ? "writes" : "reads", address, store.writer.workgroup, store.writer.wave, store.pc,
       covers(view.observed_) ? "device-scope acquire" : missing);
}

void Visibility::publish(const View& view, uint64_t address) { merge(published_[address], view.observed_); }

void Visibility::learn(uint64_t address, Knowledge& knowledge) const {
  if (const auto found = published_.find(address); found != published_.end()) merge(knowledge, found->second);
}

}  // namespace gemmlt::sim
