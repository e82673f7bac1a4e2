// How the blocks of a team pass each step's values around, with no fence or team-wide barrier.
//
// Both ways alternate between two slots. That is enough: a block sends message n + 2 only after
// receiving everyone's n + 1, which each sends only after it has finished with message n.
#pragma once

#include "linnet/matrix/cuda/loop-layout.cuh"

namespace linnet::cuda {

/// A wait that runs out of time tells the host, since a trap would end the CUDA context. The launch
/// is then lost, so its other waits end soon too.
__device__ inline bool GivesUp(unsigned spins, const LoopLaunch& launch) {
  constexpr unsigned kSpinsBetweenLooks = kMostSpins / 256;
  if (spins % kSpinsBetweenLooks != kSpinsBetweenLooks - 1) return false;
  if (spins > kMostSpins) *launch.timed_out = 1;
  return *launch.timed_out != 0;
}

/// The team is a cluster (sm_90). Packets go straight into the peers' shared memory, and count
/// themselves in on the receiver's barrier.
template <typename Layout>
class ClusterExchange {
 public:
  __device__ ClusterExchange(typename Layout::Sequence* sequences, int count,
                             const LoopLaunch& /*launch*/)
      : sequences_(sequences),
        count_(count),
        expected_(Pinned(threadIdx.x == kLoopThreads / 2 ? count * gridDim.x * Layout::kPackets * 16
                                                         : 0)),
        barriers_(StartBarriers()) {}

  /// Where the message that was sent in the step before lies.
  __device__ static int SlotFor(int step) { return ~step & 1; }

  __device__ void Send(int step) const {
    const unsigned barrier = barriers_ + 8 * (step & 1);
#pragma unroll 1
    for (int s = route_.first; s < count_; s += route_.kStride) {
      SendPacket(route_.peer, SharedAddress(sequences_[s].Inbox(step & 1) + route_.to), barrier,
                 sequences_[s].Packet(route_.peer, route_.piece));
    }
    if (expected_ != 0) ExpectBytes(barrier, expected_);
  }

  __device__ void Receive(int step, const LoopLaunch& launch) const {
    for (unsigned spins = 0; !PhaseHasEnded(barriers_ + 8 * (step & 1), step >> 1 & 1); ++spins) {
      if (GivesUp(spins, launch)) return;
    }
  }

  /// A block that has given up must not end while packets may still come to its memory.
  __device__ static void Finish() { AwaitCluster(); }

 private:
  typename Layout::Sequence* sequences_;
  int count_;
  const typename Layout::WholeRoute route_{};
  unsigned expected_;
  unsigned barriers_;
};

/// The team is any set of resident blocks. Packets go through a zeroed mailbox in L2, and announce
/// themselves: the lowest bit of each flips when its slot is used again. One value in each packet
/// thus loses its last bit.
template <typename Layout>
class GridExchange {
 public:
  __device__ GridExchange(typename Layout::Sequence* sequences, int count, const LoopLaunch& launch)
      : sequences_(sequences), count_(count) {
    // A team's mailbox is [2][receivers][group][kRowPackets]. Going forward, the receivers share
    // one.
    const int box_size = launch.group * Layout::kRowPackets;
    slot_size_ = (Layout::kBackward ? gridDim.x : 1) * box_size;
    uint4* mailbox = static_cast<uint4*>(launch.mailboxes) + blockIdx.y * 2 * slot_size_;
    outgoing_ = mailbox + Pinned(out_.peer * box_size + out_.to);
    incoming_ = mailbox + Pinned((Layout::kBackward ? blockIdx.x : 0) * box_size + in_.from);
    __syncthreads();
  }

  __device__ static int SlotFor(int /*step*/) { return 0; }

  __device__ void Send(int step) const {
#pragma unroll(Layout::kBackward ? 4 : 1)
    for (int s = out_.first; s < count_; s += out_.kStride) {
      uint4 packet = sequences_[s].Packet(out_.peer, out_.piece);
      packet.x = (packet.x & ~1U) | Tag(step);
      StorePacket(outgoing_ + ((step & 1) * slot_size_ + s * Layout::kRowPackets), packet);
    }
  }

  __device__ void Receive(int step, const LoopLaunch& launch) const {
    if (count_ <= kStride) {
      Poll<1>(step, launch);
    } else if (count_ <= 5 * kStride) {
      Poll<5>(step, launch);
    } else {
      Poll<10>(step, launch);
    }
    __syncthreads();
  }

  __device__ static void Finish() {}

 private:
  static constexpr int kStride = Layout::WholeRoute::kStride;

  __device__ static unsigned Tag(int step) { return ~step >> 1 & 1; }

  /// Loads kAtOnce packets until all are fresh. Loading only the stale ones again would serialise
  /// them.
  template <int kAtOnce>
  __device__ void Poll(int step, const LoopLaunch& launch) const {
    for (int s = in_.first; s < count_; s += kAtOnce * kStride) {
      const uint4* box = incoming_ + ((step & 1) * slot_size_ + s * Layout::kRowPackets);
      uint4 packets[kAtOnce];
      for (unsigned spins = 0, stale = 1; (stale & 1) != 0; ++spins) {
        for (int k = 0; k < kAtOnce; ++k)
          packets[k] =
              LoadPacket(box + (s + k * kStride < count_ ? k * kStride * Layout::kRowPackets : 0));
        stale = 0;
        for (int k = 0; k < kAtOnce; ++k) stale |= packets[k].x ^ Tag(step);
        if (GivesUp(spins, launch)) break;
      }
      for (int k = 0; k < kAtOnce; ++k) {
        packets[k].x &= ~1U;
        if (s + k * kStride < count_) sequences_[s + k * kStride].Inbox(0)[in_.from] = packets[k];
      }
    }
  }

  typename Layout::Sequence* sequences_;
  int count_;
  const typename Layout::MailRoute out_{};
  const typename Layout::WholeRoute in_{};
  int slot_size_;
  uint4* outgoing_;
  const uint4* incoming_;
};

}  // namespace linnet::cuda
