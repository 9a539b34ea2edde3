//! Band math: the first line is the expression, and the rest its condition. Whatever compiles must run.
#![no_main]

use std::sync::LazyLock;

use treefold::{DType, Scalar};
use treefold_fuzz::CPU;
use treefold_raster::{Error, Input, Job, Raster, Source, StatsOptions};

static JOB: LazyLock<Job> = LazyLock::new(|| Job::new(&CPU).threads(1));
static INPUTS: LazyLock<[Input; 7]> = LazyLock::new(|| {
    use DType::*;
    [("a", U8), ("red", U16), ("nir", I16), ("i", I64), ("u", U64), ("x", F32), ("y", F64)].map(|(name, dtype)| {
        let pixels: Vec<u8> = [0, 1, 0x7f, 0x80, 0xff].iter().flat_map(|&byte| vec![byte; dtype.size()]).collect();
        let raster = Raster::from_array(name, dtype, [1, 1, 5], pixels).unwrap();
        Input::new(name, &raster.with_nodata((dtype == U16).then_some(Scalar::Int(0))), 1)
    })
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (expression, condition) = text.split_once('\n').map_or((text, None), |(first, rest)| (first, Some(rest)));
    match Source::expression(&*INPUTS, expression, condition) {
        Ok(source) => {
            let statistics = match JOB.stats(&source, &StatsOptions::default()) {
                // The inputs have no place on the globe, and neighbourhoods only so much reach.
                Err(Error::Invalid(_)) if source.layers()[0].is_spatial() => return,
                outcome => outcome.unwrap(),
            };
            let summary = statistics[0].summary();
            assert_eq!(summary.count() + summary.nodata_count() + summary.nan_count(), 5);
        }
        Err(Error::Expression(error)) => assert!(error.to_string().contains('^')),
        Err(other) => panic!("{other}"),
    }
});
