#pragma once

#include "linnet/matrix/cuda/loop-lane.cuh"
#include "linnet/matrix/cuda/loop-tiles.cuh"

namespace linnet::cuda {

inline constexpr int kFramesAhead = 4;  // Fetched ahead of the cell.

/// The compile-time sizes of a loop whose blocks own kUnits cells each, in teams of up to kTeam.
template <typename T, int kGates, bool kIsBackward, bool kIsCluster, int kUnitCount, int kTeamSize>
struct LoopLayout {
  using Operand = T;
  using CellLane = Lane<kGates, kIsBackward>;
  static constexpr bool kBackward = kIsBackward;
  static constexpr bool kCluster = kIsCluster;
  static constexpr int kGateCount = kGates;
  static constexpr int kUnits = kUnitCount;
  static constexpr int kTeam = kTeamSize;
  static constexpr int kOwn = kUnits * kGates;
  static constexpr int kAll = kUnits * kTeam;
  static constexpr int kHeight = kBackward ? kAll : kOwn;
  static constexpr int kWidth = kBackward ? kOwn : kAll;
  using Tile = std::conditional_t<std::is_same_v<T, float>, FmaTile<kHeight, kWidth>,
                                  MmaTile<T, kHeight, kWidth>>;

  // Messages travel as packets of 16 bytes: kPackets from each block for each sequence.
  using Message = std::conditional_t<kBackward, float, T>;
  static constexpr int kPackets = kUnits * sizeof(Message) / 16;
  static constexpr int kRowPackets = kTeam * kPackets;
  static_assert(kUnits * sizeof(Message) % 16 == 0 && kRowPackets <= kLoopThreads);

  struct Buffers {
    alignas(16) Message inbox[kCluster ? 2 : 1][kBackward ? kAll : Tile::kCols];
    alignas(16) T staged[kBackward ? Tile::kCols : kUnits];  // The cells' results.
    alignas(16) float sums[Tile::kSplits][Tile::kRows];
    float frames[kFramesAhead][CellLane::kLoaded][kUnits];
  };

  /// A sequence's shared memory. An odd multiple of 16 bytes spreads sequences over the banks.
  struct Sequence : Buffers {
    char padding[16 + sizeof(Buffers) % 32];

    __device__ uint4* Inbox(int slot) { return reinterpret_cast<uint4*>(this->inbox[slot]); }

    __device__ uint4 Packet(int peer, int piece) const {
      if constexpr (kBackward) {
        const float* v = this->sums[0] + (peer * kPackets + piece) * 4;
        const auto sum = [&](int k) {
          return __float_as_uint(TreeSum<Tile::kSplits>(v + k, Tile::kRows));
        };
        return {sum(0), sum(1), sum(2), sum(3)};
      } else {
        return reinterpret_cast<const uint4*>(this->staged)[piece];
      }
    }
  };

  /// A thread's share of the traffic with kPeers peers: one packet of every kStride-th sequence.
  template <int kPeers>
  struct Route {
    static constexpr int kSpan = kPeers * kPackets;
    static constexpr int kStride = kLoopThreads / kSpan;

    const unsigned thread =
        kLoopThreads - 1 - threadIdx.x;  // The first ones are busy with the cells.
    const int peer = Pinned(thread % kSpan / kPackets);
    const int piece = Pinned(thread % kPackets);
    const int first =
        Pinned(peer < static_cast<int>(gridDim.x) && thread < kSpan * kStride ? thread / kSpan
                                                                              : kLoopThreads);
    const int from = peer * kPackets + piece;
    const int to = Pinned(blockIdx.x * kPackets + piece);
  };
  using WholeRoute = Route<kTeam>;
  using MailRoute = Route<kBackward ? kTeam : 1>;
};

}  // namespace linnet::cuda
