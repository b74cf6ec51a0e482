// cuDNN 9, loaded at run time to be compared with.
#include <set>

#include "clients/workloads/console.hpp"
#include "clients/workloads/operations.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

constexpr int kNhwc = 1;
constexpr int kCrossCorrelation = 1;
constexpr int kTensorOpMath = 1;
constexpr int kMaxRankings = 16;  // Each algorithm with each kind of math.

// A handle or a descriptor.
using Object = std::shared_ptr<struct CudnnObject>;

struct Ranking {
  int algorithm;
  int status;
  float milliseconds;
  size_t workspaceBytes;
  std::array<int, 5> rest;
};

int typeNumber(DataType type) {
  if (type == DataType::f32) return 0;
  return type == DataType::f16 ? 2 : 9;
}

class CudnnPeer final : public Peer {
 public:
  explicit CudnnPeer(const Rig& rig) : library_(openPeerLibrary({"libcudnn.so.9"})), handle_(create("")) {
    call("cudnnSetStream", handle_.get(), rig.queue.stream());
  }

  std::string title() const override {
    size_t (*version)() = library_["cudnnGetVersion"];
    return fmt::format("cuDNN {}", version());
  }

  // Every algorithm that takes the layer within the workspace limit, in the order of cuDNN's heuristic.
  std::vector<Contender> contenders(Workload& workload, int count) const override {
    const Request& request = workload.request();
    const Layer layer = describe(request.matmul);
    std::array<Ranking, kMaxRankings> rankings{};
    int found = 0;
    call("cudnnGetConvolutionForwardAlgorithm_v7", handle_.get(), layer.input.get(), layer.filters.get(),
         layer.convolution.get(), layer.output.get(), kMaxRankings, &found, rankings.data());
    std::vector<Contender> contenders;
    std::set<int> seen;
    for (const Ranking& ranking : std::span(rankings).first(found)) {
      if (ranking.status != 0 || !seen.insert(ranking.algorithm).second || std::ssize(contenders) == count)
        continue;
      try {
        contenders.push_back(contender(workload, layer, ranking.algorithm));
      } catch (const Error& error) {
        noteOnce(fmt::format("{}: cuDNN algorithm {} is left out: {}", request.label, ranking.algorithm,
                             error.what()));
      }
    }
    if (contenders.empty()) fail(kUnsupported, "cuDNN has no algorithm");
    return contenders;
  }

 private:
  struct Layer {
    Object input, filters, convolution, output;
    float alpha;
  };

  // Whatever cuDNN refuses leaves nothing to compare, and is no fault of ours.
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    int (*function)(Arguments...) = library_[name];
    const int status = function(arguments...);
    if (status == 0) return;
    const char* (*textOf)(int) = library_["cudnnGetErrorString"];
    fail(kUnsupported, "{} returned {}", name, textOf(status));
  }

  Object create(const std::string& kind) const {
    int (*destroy)(CudnnObject*) = library_[("cudnnDestroy" + kind).c_str()];
    CudnnObject* object = nullptr;
    call(("cudnnCreate" + kind).c_str(), &object);
    return {object, destroy};
  }

  Layer describe(const MatmulCase& matmul) const {
    const Problem& problem = matmul.problem;
    const auto& [images, channels, y, x] = problem.convolution;
    if (y.padBefore != y.padAfter || x.padBefore != x.padAfter)
      fail(kUnsupported, "cuDNN pads opposite sides alike");
    if (problem.bias != Bias::none || problem.activation != Activation::none || matmul.beta != 0)
      fail(kUnsupported, "cuDNN is compared without a bias, an activation or a residual");
    const int filters = static_cast<int>(problem.m);
    const int type = typeNumber(problem.types.a);
    Layer layer{create("TensorDescriptor"), create("FilterDescriptor"), create("ConvolutionDescriptor"),
                create("TensorDescriptor"), static_cast<float>(matmul.alpha)};
    call("cudnnSetTensor4dDescriptor", layer.input.get(), kNhwc, type, images, channels, y.input, x.input);
    call("cudnnSetFilter4dDescriptor", layer.filters.get(), type, kNhwc, filters, channels, y.filter,
         x.filter);
    call("cudnnSetConvolution2dDescriptor", layer.convolution.get(), y.padBefore, x.padBefore, y.stride,
         x.stride, y.dilation, x.dilation, kCrossCorrelation, typeNumber(DataType::f32));
    call("cudnnSetConvolutionMathType", layer.convolution.get(), kTensorOpMath);
    call("cudnnSetTensor4dDescriptor", layer.output.get(), kNhwc, typeNumber(problem.types.output), images,
         filters, y.output, x.output);
    return layer;
  }

  Contender contender(Workload& workload, const Layer& layer, int algorithm) const {
    size_t bytes = 0;
    call("cudnnGetConvolutionForwardWorkspaceSize", handle_.get(), layer.input.get(), layer.filters.get(),
         layer.convolution.get(), layer.output.get(), algorithm, &bytes);
    if (bytes > workload.request().workspaceLimit)
      fail(kUnsupported, "it needs {} bytes of workspace", bytes);
    workload.reserveWorkspace(bytes);
    const auto launch = [this, &workload, layer, algorithm](size_t copy) {
      const MatmulMemory memory = workload.memory(copy);
      const float beta = 0;
      call("cudnnConvolutionForward", handle_.get(), &layer.alpha, layer.input.get(), memory.b,
           layer.filters.get(), memory.a, layer.convolution.get(), algorithm, memory.workspace.data(),
           memory.workspace.size(), &beta, layer.output.get(), memory.d);
    };
    launch(workload.rotate());
    return {.name = fmt::format("cuDNN algorithm {}", algorithm),
            .launch = launch,
            .accuracy = Accuracy::narrowSums};
  }

  SharedLibrary library_;
  Object handle_;
};

}  // namespace

std::unique_ptr<Peer> openCudnn(Rig& rig) {
  requireBackend(rig, GEMMLT_BACKEND_CUDA, "cuDNN");
  return std::make_unique<CudnnPeer>(rig);
}

}  // namespace gemmlt::clients
