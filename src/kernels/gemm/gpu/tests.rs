//! Every tile of the table on the adapter at hand, whichever class of device it is meant for, and the cuts by work.

use std::sync::Arc;

use half::f16;
use rand::{Rng, SeedableRng};

use super::known_answer::check;
use super::plan::{Method, Plan};
use super::{Panels, Pass, Schedule};
use crate::array::{Input, Layout, Program, Storage};
use crate::gpu::Buffer;
use crate::kernels::gemm::product::{Product, Types};
use crate::kernels::gemm::sink::Sink;
use crate::kernels::gemm::tuning::{SMALLEST, Tile, Tuning, candidates};
use crate::{Context, DType, Device, DeviceClass, Limits, Wait};

fn context() -> Context {
    Context::new(Device::Gpu).poison(true).wait().expect("the tests need a GPU adapter")
}

/// The square of a matrix that starts where `buffer` does. It can be planned, and not run.
fn square(buffer: &Buffer, side: usize, dtype: DType) -> Product {
    let (storage, layout) = (Arc::new(Storage::on_gpu(buffer.clone(), 0)), Layout::row_major(&[side, side]));
    let factor = Program::load(Input { storage, layout: layout.clone(), dtype });
    Product::new([factor.clone(), factor], Sink::plain(Types { factors: dtype, output: dtype }, layout), side)
}

#[test]
fn every_tile_gives_the_known_answer() {
    use DeviceClass::*;
    let mut tiles = vec![SMALLEST];
    for class in [Nvidia, Amd, Intel, Apple, Mobile, Other, Software] {
        let Tuning { large, medium, thin, deep, dots, columns, .. } = Tuning::of_class(class);
        for tile in
            [thin, deep, dots, columns].map(Tile::Register).into_iter().chain([large, medium]).chain(candidates(class))
        {
            if !tiles.contains(&tile) {
                tiles.push(tile);
            }
        }
    }
    let context = context();
    for (variant, tile) in tiles.into_iter().enumerate() {
        assert_eq!(
            check(context.gpu().unwrap(), tile.into(), DType::F32, variant).wait(),
            Ok(()),
            "{tile:?}, {variant}"
        );
    }
}

#[test]
fn the_pace_of_submits_changes_no_bit_of_a_product() {
    let mut rng = rand::rngs::StdRng::seed_from_u64(1);
    for limits in [Limits::WebGpu, Limits::Tiny] {
        let ctx = Context::new(Device::Gpu).limits(limits).poison(true).wait().unwrap();
        let mut random = |shape: [usize; 2]| {
            let values: Vec<f32> = (0..shape[0] * shape[1]).map(|_| rng.random_range(-1.0..1.0)).collect();
            ctx.array(values).unwrap().reshape(shape).unwrap()
        };
        let mut dispatches = [0; 3];
        for [rows, columns, depth] in [[2100, 1100, 20], [30, 20, 9000], [1, 40_000, 30]] {
            let (a, b) = (random([rows, depth]), random([depth, columns]));
            let products = [(0, u64::MAX), (1, 3_000_000), (2, 1)].map(|(case, budget)| {
                ctx.gpu().unwrap().fix_work_budget(budget);
                let before = ctx.counters().dispatches;
                let product = a.matmul(&b).unwrap().to_vec().wait().unwrap();
                dispatches[case] += ctx.counters().dispatches - before;
                product
            });
            // Poison, being NaN, equals nothing.
            assert!(products[0] == products[1] && products[0] == products[2], "{rows} x {columns} x {depth}");
        }
        assert!(limits == Limits::Tiny || dispatches[0] < dispatches[2], "{dispatches:?}");
    }
}

#[test]
fn panels_share_partial_products_that_exist_before_the_first_dispatch() {
    let ctx = Context::new(Device::Gpu).limits(Limits::Tiny).device_class(DeviceClass::Mobile).poison(true);
    let (ctx, mut rng) = (ctx.wait().unwrap(), rand::rngs::StdRng::seed_from_u64(2));
    // Neither the sums nor a factor fits a binding, so there are panels of the outputs, each with panels of the depth.
    let (gpu, [m, n, k]) = (ctx.gpu().unwrap(), [150, 130, 1000]);
    let [a, b]: [Vec<f32>; 2] = [m, n].map(|side| (0..k * side).map(|_| rng.random_range(-1..=1) as f32).collect());
    let stored = |values: &[f32], side: usize| {
        let values: Vec<_> = values.iter().copied().map(f16::from_f32).collect();
        ctx.array(values).unwrap().reshape([k, side]).unwrap().into_dyn()
    };
    let factors = [stored(&a, m).transpose().unwrap(), stored(&b, n)].map(|factor| factor.program().unwrap().clone());
    let sink = Sink::plain(Types { factors: DType::F16, output: DType::F16 }, Layout::row_major(&[m, n]));
    let (product, output) = (Product::new(factors, sink, k), gpu.allocate(2 * (m * n) as u64).unwrap());

    // The first plan that has cooperative matrices checks them, by a dispatch on memory of its own.
    Panels::on(gpu).schedule(&product, 0, &output, &mut Schedule::default()).unwrap();
    let (panels, mut schedule, before) = (Panels::on(gpu), Schedule::default(), ctx.counters());
    panels.schedule(&product, 0, &output, &mut schedule).unwrap();
    let scheduled = ctx.counters();
    panels.run(&schedule).unwrap();
    assert_eq!((scheduled.dispatches, ctx.counters().bytes_requested), (before.dispatches, scheduled.bytes_requested));
    let finishes = schedule.passes.iter().filter(|pass| matches!(pass, Pass::Finish { .. })).count();
    assert!(finishes > 4 && schedule.partials.iter().all(Option::is_some), "{finishes}");
    assert!(scheduled.bytes_requested - before.bytes_requested <= 4 * gpu.caps.max_binding);

    let expected = (0..m * n).map(|at| (0..k).map(|depth| a[depth * m + at / n] * b[depth * n + at % n]).sum::<f32>());
    assert!(gpu.read::<f16>(&output, m * n).wait().unwrap().into_iter().map(f16::to_f32).eq(expected));
}

#[test]
fn a_large_product_is_one_panel_whose_dispatches_follow_the_pace() {
    let ctx = context();
    let (gpu, tuning) = (ctx.gpu().unwrap(), Tuning::of_class(DeviceClass::Nvidia));
    let unread = gpu.allocate(4096 * 4096 * 4).unwrap();
    let cube = |side: usize, dtype| {
        let product = square(&unread, side, dtype);
        let plan = Plan::new(gpu, &tuning, &product);
        (product, plan)
    };
    assert_eq!(Panels { gpu, tuning }.axis_to_cut(&cube(4096, DType::F32).0, &unread), Ok(None));

    // The dispatches of 8192 cubed, on a device that does so many operations in a second.
    let dispatches = |dtype, rate: f64| {
        gpu.fix_work_budget((rate * 0.05) as u64);
        let (product, plan) = cube(8192, dtype);
        let grid = plan.grid(&tuning, &product);
        grid.workgroups.div_ceil(grid.next_dispatch(gpu, grid.workgroups))
    };
    assert_eq!((dispatches(DType::F32, 30e12), dispatches(DType::F32, 5e12)), (1, 5));
    assert!(dispatches(DType::F64, 5e12) > 100);
}

#[cfg(feature = "cooperative-matrix")]
mod cooperative {
    use super::super::cooperative::UnitTile;
    use super::super::shader::Multiply;
    use super::super::sources::{bind_factor, bind_sink};
    use super::*;
    use crate::gpu::{Kernel, MatrixUnit};

    /// No software driver runs fragments of 16, so this is all that can be asked of them there.
    #[test]
    fn every_form_is_valid_and_those_on_offer_are_right_at_any_subgroup_size() {
        let context = context();
        let gpu = context.gpu().unwrap();
        let buffer = gpu.allocate(1 << 16).unwrap();
        for (size, dtype) in [(8, DType::F16), (8, DType::F32), (16, DType::F16), (16, DType::F32)] {
            let (product, bindings) = (square(&buffer, 64, dtype), &mut Vec::new());
            let factors = [0, 1].map(|factor| bind_factor(gpu, &product, factor, bindings).unwrap());
            let sink = bind_sink(gpu, &product.sink, &buffer, bindings).unwrap();
            for form in
                UnitTile::of(&MatrixUnit { size, factors: dtype, subgroup_size: 32, trusted: Default::default() })
            {
                let (method, factors, sink) = (Method::Cooperative(form), factors.clone(), sink.clone());
                let kernel = Multiply { method, sums: DType::F32, factors, sink };
                assert_eq!(kernel.shader().validate(), Ok(()), "{size} x {size} of {dtype}");
            }
        }

        for unit in &gpu.matrix_units {
            // Surplus subgroups, and then too few. Mesa takes half a minute to compile the large tile.
            for (variant, subgroup_size) in [(7, 2 * unit.subgroup_size), (2, unit.subgroup_size / 2)] {
                let [_, form] = UnitTile::of(&MatrixUnit { subgroup_size, trusted: Default::default(), ..*unit });
                assert_eq!(check(gpu, Method::Cooperative(form), unit.factors, variant).wait(), Ok(()), "{form:?}");
            }
        }
    }
}
