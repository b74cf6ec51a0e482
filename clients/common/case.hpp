// A matmul case, and the buffers that it reads and writes.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "clients/common/data.hpp"
#include "library/problem/problem.hpp"

namespace gemmlt::clients {

// Every buffer that a case can have. alpha and beta are buffers only where they are on the device. The table
// holds the pointers of a pointer-array batch, or the arrays of groups on the device; see tableOf.
// clang-format off
enum class Part : uint8_t {
  a, b, c, d, bias, aux, alpha, beta, scaleA, scaleB, scaleC, scaleD, scaleAux, amax, outScale, status, table
};
inline constexpr std::array kParts{
    Part::a,      Part::b,      Part::c,      Part::d,      Part::bias,     Part::aux,  Part::alpha,  Part::beta,
    Part::scaleA, Part::scaleB, Part::scaleC, Part::scaleD, Part::scaleAux, Part::amax, Part::outScale,
    Part::status, Part::table};
// clang-format on

std::string_view nameOf(Part part);

template <class T>
struct Parts {
  T a{}, b{}, c{}, d{}, bias{}, aux{}, alpha{}, beta{};
  T scaleA{}, scaleB{}, scaleC{}, scaleD{}, scaleAux{}, amax{}, outScale{}, status{}, table{};

  const T& operator[](Part part) const {
    return *std::array{&a,      &b,      &c,      &d,        &bias, &aux,      &alpha,  &beta, &scaleA,
                       &scaleB, &scaleC, &scaleD, &scaleAux, &amax, &outScale, &status, &table}
                .at(static_cast<size_t>(part));
  }
  T& operator[](Part part) { return const_cast<T&>(static_cast<const Parts&>(*this)[part]); }
};

// Of each pointer from an address aligned to 256 bytes: in elements, and for the workspace in bytes.
struct Offsets : Parts<int64_t> {
  int64_t workspace = 0;
};

// Column-major matrices within a buffer. Offsets count elements.
struct Storage {
  DataType type = DataType::f32;
  int64_t rows = 0;
  int64_t columns = 1;
  int64_t batch = 1;
  Strides strides{};
  int64_t first = 0;
  bool swizzled = false;  // In the order COL16_4R*, with K down the columns.
  int64_t tail = 0;       // Elements' worth of other data behind each matrix, which is its zero points.
  bool shuffled = false;  // In the order COL_SHUFFLE32. Offsets are then those of the plain order.

  int64_t run() const { return 16 / bytesOf(type); }
  int64_t offset(int64_t row, int64_t column, int64_t matrix) const {
    const int64_t start = first + matrix * strides.batch;
    if (!swizzled) return start + row + column * strides.ld;
    const int64_t v = run();
    return start + (column / 16 * ceilDiv(rows, 4 * v) + row / (4 * v)) * 64 * v + row / v % 4 * 16 * v +
           column % 16 * v + row % v;
  }
  // One past its last element, padding and tail included; 0 if it has none.
  int64_t elements() const;
  size_t bytes() const { return bytesFor(type, elements()); }
};

// One problem of a grouped matmul. Each of its buffers follows that of the group before, on 16 elements.
struct GroupShape {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t lda = 0;
  int64_t ldb = 0;
  int64_t ldc = 0;
  int64_t ldd = 0;
  int64_t skew = 0;  // Elements that its buffers start later than that.

  static GroupShape packed(Layout layout, int64_t m, int64_t n, int64_t k);
  bool legal(const Problem& problem) const;
  bool operator==(const GroupShape&) const = default;
};

// The indices of a case that gathers. They are a function of their place, so the reference needs no copy.
struct TokenPicks {
  int64_t source = 0;  // The tokens that B has.
  int64_t first = 0;   // Where a group's indices start.

  // A few lie outside B, as an engine's padding does.
  int32_t at(int64_t column) const;
  // None for such an index, whose token is zeros and has no scale.
  std::optional<int64_t> tokenAt(int64_t column) const;
};

// `problem` is what the library is to make of the call, so everything here is column-major. Row orders change
// only how the descriptors put it: under problem.transposed, the caller's A is the B of this case.
struct MatmulCase {
  Problem problem;
  double alpha = 1;  // An alpha vector holds multiples of it.
  double beta = 0;
  float clampLow = 0;
  float clampHigh = 0;     // It is a clamped gate's limit too, where 0 stands for 7.
  bool rowOrderA = false;  // Described as its transpose in row order, which is the same memory.
  bool rowOrderB = false;
  std::vector<GroupShape> groups{};  // See setGroups.
  Parts<int64_t> firsts{};           // Where a group's elements start in each buffer.
  Offsets offsets{};
  int64_t spareTokens = 0;  // Of a stack: those that no group has, or that the fullest slot lacks.
  TokenPicks picks{};
  int64_t tokensOfStack = 0;  // That this matmul is a group of, which is how far its out scales lie apart.

  // Makes it a grouped matmul, with the mean sizes as the problem's. Stacked groups take all but their n from
  // the first.
  void setGroups(std::vector<GroupShape> shapes);
  bool grouped() const { return problem.operation == Operation::grouped; }
  bool stacked() const { return problem.stacking != Stacking::none; }
  // These two are for a stack: all its tokens or those of a slot, and a whole tensor, as a batch if each
  // group has a matrix or a vector of its own.
  int64_t tokens() const;
  Storage tensor(Part part) const;
  // Itself, or a plain matmul for each group. That of an illegal group is empty.
  std::vector<MatmulCase> matmuls() const;

  bool has(Part part) const;
  // With no elements if the case has no such buffer. If grouped, one column that spans all the groups.
  Storage storage(Part part) const;
  Storage a() const { return storage(Part::a); }
  Storage b() const { return storage(Part::b); }
  Storage c() const { return storage(Part::c); }
  Storage d() const { return storage(Part::d); }
  Storage bias() const { return storage(Part::bias); }
  // Whether it is an output, if the case has it.
  bool writes(Part part) const;
  // What an input other than the table holds when the matrices hold `kind`.
  Filling fillingOf(Part part, Initialization kind) const;

  // alpha or beta as the API takes it on the host: pass the result's address.
  Scalar scalar(double value) const;
  double flops() const;
};

// The part of the case that the caller knows by this name, and the reverse.
Part callers(const Problem& problem, Part part);
// The bench's option for the part's offset. The scales, and all else after the aux matrix, share one.
std::string_view offsetOptionOf(const Problem& problem, Part part);

// Device addresses. Those of buffers that the case does not have are ignored.
struct MatmulMemory : Parts<std::byte*> {
  std::span<std::byte> workspace{};
};

// What Part::table must hold for these addresses: the pointers to each matrix of A, B, C and D, or an array
// for each member of Group, in that order. For a stack, it is int32 values: offsets or counts, then indices.
std::vector<int64_t> tableOf(const MatmulCase& matmul, const MatmulMemory& memory);

// The least count from `elements` up that ends on a byte.
constexpr int64_t wholeBytesOf(DataType type, int64_t elements) {
  return roundUp(elements, bitsOf(type) == 6 ? 4 : bitsOf(type) == 4 ? 2 : 1);
}

// The rows that the order COL_SHUFFLE32 shuffles among themselves.
inline constexpr int64_t kShuffledRun = 32;

// k must be a multiple of this, for the sake of A's scales or of its order.
inline int64_t multipleOfK(const Problem& problem) {
  return problem.shuffledA ? kShuffledRun : isMx(problem.scaleA) ? 32 : 1;
}

// With no padding between columns or matrices, and a bias of the output's type unless that has 8 bits.
Problem packedProblem(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch = 1);
// Gives A, B, C, D and the aux matrix the least strides that their sizes and orders allow.
void pack(Problem& problem);

}  // namespace gemmlt::clients
