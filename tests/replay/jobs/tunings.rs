//! Shapes that only a tuning file can ask for: those at the edges of what is accepted, and those beyond.

use super::*;
use crate::gpu::Gpu;
use crate::kernels::{gemm, reduce, sparse};

const MOST: u32 = u32::MAX;

const REDUCE: &[&[u32]] = &[&[4, 0, 1, 64, MOST], &[4, 4, 1024, 1024, 1], &[256, 4, 1, 64, 1], &[8, 2, 3, 128, 7]];
const STATS: &[&[u32]] = &[&[4, 0, 512, 512, 1], &[256, 4, 1, 64, MOST]];
const GEMM: &[&[u32]] = &[
    &[0, 4, 4, 4, 4, 1],
    &[0, 32, 8, 8, 16, 1],
    &[0, 4, 8, 4, 64, 1],
    &[1, 32, 32, 4, 4, 4],
    &[1, 32, 128, 16, 4, 8],
    &[1, 64, 64, 32, 8, 8],
];
const SPMM: &[&[u32]] = &[
    &[4, 1, MOST, 128, MOST, 1024, 0, 4096, 4096, 1],
    &[256, 256, 1, 128, MOST, 1024, MOST, 16, 16, 15],
    &[4, 4, 1, 1, 0, 0, MOST, 16, 16, 0],
];

pub(in crate::replay) fn extremes(jobs: &mut Jobs) {
    for &record in REDUCE {
        jobs.exact("sum", |ctx| single(Data::new(ctx).small(F32, &[LEN])?.sum())).tuned("reduce", record.into());
    }
    for &record in STATS {
        let sum = |ctx: &Context| single(Data::new(ctx).uniform(F32, &[LEN], -1e9..1e9)?.sum().exact());
        jobs.exact("exact sum", sum).on(&[Discrete]).tuned("stats", record.into());
    }
    for &record in GEMM {
        // A software driver is filled by few workgroups, so this takes the large tile.
        let product = |ctx: &Context| {
            let mut data = Data::new(ctx);
            elements(data.small(F32, &[127, 37])?.matmul(data.small(F32, &[37, 1021])?))
        };
        jobs.exact("product", product).on(&[Software]).tuned("gemm", record.into());
    }
    for &record in SPMM {
        let rows: [fn(usize) -> usize; 2] = [|row| row % 19, |row| if row == 100 { 4999 } else { row % 19 }];
        for (length, width) in rows.into_iter().flat_map(|length| [(length, 1), (length, 8)]) {
            let product = move |ctx: &Context| {
                let mut data = Data::new(ctx);
                let a = data.sparse([301, 4999], length)?;
                elements(a.matmul(data.small(F32, &[4999, width])?))
            };
            jobs.rounded("sparse product", 1e-5, product).on(&[Discrete]).tuned("spmm", record.into());
        }
    }
}

/// `bad` has, for each number of `good`, values that must not replace it.
fn check<T: Tunable>(gpu: &Gpu, choice: &TunedChoice<T>, extremes: &[&[u32]], good: &[u32], bad: &[&[u32]]) {
    let taken = |record: &[u32]| {
        gpu.set_tuned(vec![(choice.name.into(), record.into())]);
        choice.get(gpu).record()
    };
    let candidates: Vec<_> = (choice.alternatives)(gpu).iter().map(T::record).collect();
    for record in extremes.iter().copied().chain(candidates.iter().map(Vec::as_slice)).chain([good]) {
        assert_eq!(taken(record), record, "{}", choice.name);
    }
    let mut refused = vec![Vec::new(), good[1..].into(), [good, &[1]].concat()];
    for (position, values) in bad.iter().enumerate() {
        refused.extend(values.iter().map(|&value| [&good[..position], &[value], &good[position + 1..]].concat()));
    }
    for record in refused {
        assert_eq!(taken(&record), (choice.built_in)(gpu).record(), "{} {record:?}", choice.name);
    }
}

#[test]
fn only_sound_records_are_taken() {
    // Never powers of two within any bound.
    const ODD: &[u32] = &[0, 3, 12, 1 << 11, 1 << 31, MOST];
    for model in [Discrete, Integrated, Software] {
        let context = model.open();
        let gpu = context.gpu().unwrap();
        let too_wide = &[0, 2, 96, 2 * gpu.caps.workgroup_size, 1 << 31, MOST];
        let (sweep, unrolls) = (&[64, 2, 16, 256, 100], &[3, 8, MOST]);
        check(gpu, &reduce::tuning::FLAT, REDUCE, sweep, &[too_wide, unrolls, &[0, 257], &[32, 254, 2048], &[0]]);
        check(gpu, &reduce::tuning::EXACT, STATS, sweep, &[too_wide, unrolls, &[0, MOST], &[0, 1024, MOST], &[0]]);

        let tile = &gemm::tuning::LARGE_TILE;
        check(gpu, tile, GEMM, &[0, 8, 4, 8, 8, 1], &[&[1, 2], ODD, ODD, ODD, ODD, &[0, 2, MOST]]);
        check(
            gpu,
            tile,
            &[],
            &[1, 64, 32, 8, 8, 4],
            &[&[0, MOST], &[32, 96, 256], &[16], &[2, 12, 64], ODD, &[0, 8, 1 << 29]],
        );

        let bad: [&[u32]; 10] =
            [ODD, &[0, 3, 128], &[0], &[0, 129], &[], &[1025, MOST], &[], &[0, 15, 65], &[31, 4097], &[2, 17, MOST]];
        check(gpu, &sparse::tuning::SHAPES, SPMM, &[64, 8, 2, 2, 3, 100, 5000, 32, 64, 3], &bad);
    }
}
