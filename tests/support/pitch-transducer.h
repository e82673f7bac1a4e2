#pragma once

#include <string_view>

namespace linnet::test {

/// It hears Pitches, in which b might be c. Its predictor forbids the sound that it has just
/// written.
inline constexpr std::string_view kPitchTransducer = R"(<Nnet>
<AffineTransform> 4 3 [ 4 0 0 ; 0 4 0 ; 0 0 4 ; 0 0 0 ] [ 0 0 0 76 ]
<Softmax> 4 4
<AffineTransform> 5 4 [ 0 0 0 0 ; 0 0 12 0 ; 12 0 0 0 ; 0 12 0 0 ; 0 11 0 0 ] [ 6 0 0 0 0 ]
</Nnet>
<Frontend> <SampleFrequency> 8000 <NumMelBins> 3 <Dither> 0 <PreemphasisCoefficient> 0 </Frontend>
<Symbols> 5 <blk> <space> a b c </Symbols>
<Decoder> <Type> transducer <MostPerRow> 3 <Durations> [ ]
<Predictor> <Nnet>
<Embedding> 5 1 <Size> 5 [ 0 0 0 0 0 ; 0 -24 0 0 0 ; 0 0 -24 0 0 ; 0 0 0 -24 -24 ; 0 0 0 -24 -24 ]
</Nnet> <Joiner> <Nnet>
<AffineTransform> 5 5 [ 1 0 0 0 0 ; 0 1 0 0 0 ; 0 0 1 0 0 ; 0 0 0 1 0 ; 0 0 0 0 1 ] [ 0 0 0 0 0 ]
</Nnet> </Decoder>
)";

}  // namespace linnet::test
