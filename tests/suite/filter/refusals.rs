use treefold::ReductionOp::*;
use treefold::{DType, Edge, Focal, Neighbourhood};

use crate::support::{cpu, gpu, tiny_gpu};

#[test]
fn bad_arguments_name_their_cause() {
    let ctx = cpu();
    let (x, line) = (ctx.zeros::<u8>([4, 5, 6]).unwrap().into_dyn(), ctx.zeros::<f32>([3]).unwrap().into_dyn());
    let cases = [
        (x.focal(Sum, 0).to_array(), "length is from 1"),
        (x.focal(Sum, usize::MAX).to_array(), "length is from 1"),
        (x.focal(Std, 5000).to_array(), "at most 16777216 elements"),
        (
            x.correlate(line.slice_axis(0, 0).unwrap().broadcast_to([1 << 20; 2]).unwrap()).to_array(),
            "at most 16777216",
        ),
        (x.focal(Sum, [3, 3, 3]).to_array(), "one axis or two, not 3"),
        (x.focal(Sum, [3, 3]).axes([0]).to_array(), "`axes` names 1"),
        (x.focal(Sum, 3).axes([2, -1]).to_array(), "axis 2 twice"),
        (x.focal(Sum, 3).axes([3]).to_array(), "no axis 3"),
        (x.focal(Sum, 6).inside().to_array(), "length 6 lies inside an axis of 5"),
        (x.focal(Max, 3).constant(-1).to_array(), "outside the range of uint8"),
        (x.focal(Std, 3).parameter(0.5).to_array(), "ddof"),
        (x.focal(Mean, 3).parameter(1.0).to_array(), "no parameter"),
        (line.focal(Sum, [3, 3]).to_array(), "does not suit the shape [3]"),
        (x.correlate(&x).to_array(), "one axis or two, not 3"),
        (x.correlate(line.slice_axis(0, ..0).unwrap()).to_array(), "length is from 1"),
        (x.correlate(line.with_nodata(1).unwrap()).to_array(), "masked"),
        (x.correlate(gpu().zeros::<f32>([3]).unwrap()).to_array(), "context"),
        (x.correlate_separable(&x, &line).to_array(), "one axis each"),
        (x.gaussian(-1.0).to_array(), "standard deviation"),
        (x.gaussian(f64::NAN).to_array(), "standard deviation"),
        (x.gaussian(f64::INFINITY).to_array(), "standard deviation"),
        (x.sobel(0).to_array(), "not among the window's axes"),
        (line.pad(&[[1, 1]; 2], Edge::Wrap), "2 axes cannot be padded"),
        (line.pad(&[[usize::MAX, 1]], Edge::Wrap), "address space"),
        (line.slice_axis(0, ..0).unwrap().pad(&[[1, 1]], Edge::Wrap), "needs elements"),
        (x.pad_with(&[[1, 1]], 0.5), "not a whole number"),
        (x.roll(1, 3), "no axis 3"),
        (tiny_gpu().zeros::<f64>([5]).unwrap().gaussian(1.0).to_array(), "float64"),
    ];
    for (outcome, cause) in cases {
        let message = outcome.expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(Neighbourhood::footprint([2, 2], &[true; 3]).unwrap_err().to_string().contains("cannot have 3"));
    assert!(Neighbourhood::footprint([2], &[false; 2]).unwrap_err().to_string().contains("true"));
    assert!("middle".parse::<Focal>().unwrap_err().to_string().contains("norm, median, majority"));
    assert_eq!(x.focal(" Median".parse::<Focal>().unwrap(), 3).to_array().unwrap().dtype(), DType::U8);
}
