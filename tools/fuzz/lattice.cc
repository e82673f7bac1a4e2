
#include "harness.h"
#include "linnet/hmm/lattice-sums.h"

namespace linnet::fuzz {

void Try(const std::string& bytes) {
  for (TableReader<Lattice> table("ark:" + FileOf(bytes)); table.Next();) {
    const Lattice& lattice = table.Value();
    if (lattice.Empty()) continue;
    for (const Lattice::Arc& arc : lattice.arcs) {
      Expect(arc.from < arc.to && arc.to < lattice.num_states &&
                 (arc.transition_id == 0 || arc.frame < lattice.num_frames),
             "an arc is out of order");
    }
    const std::vector<double> ones(lattice.arcs.size(), 1);
    SumOverPaths(lattice, ones, ones);
  }
}

}  // namespace linnet::fuzz
