//! Every tile of the table on the adapter at hand, whichever class of device it is meant for, and the cuts by work.

use rand::{Rng, SeedableRng};

use super::Job;
use super::known_answer::check;
use super::plan::{Method, Plan};
use crate::array::Layout;
use crate::kernels::gemm::product::{Product, Types};
use crate::kernels::gemm::tuning::{SMALLEST, Tile, Tuning, candidates};
use crate::{Context, DType, Device, DeviceClass, Limits, Wait};

fn context() -> Context {
    Context::new(Device::Gpu).poison(true).wait().expect("the tests need a GPU adapter")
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
            let products = [(0, u64::MAX), (1, 3_000_000), (2, 1)].map(|(slot, budget)| {
                ctx.gpu().unwrap().fix_work_budget(budget);
                let before = ctx.counters().dispatches;
                let product = a.matmul(&b).unwrap().to_vec().wait().unwrap();
                dispatches[slot] += ctx.counters().dispatches - before;
                product
            });
            // Poison, being NaN, equals nothing.
            assert!(products[0] == products[1] && products[0] == products[2], "{rows} x {columns} x {depth}");
        }
        assert!(limits == Limits::Tiny || dispatches[0] < dispatches[2], "{dispatches:?}");
    }
}

#[test]
fn a_large_product_is_one_panel_whose_dispatches_follow_the_pace() {
    let ctx = context();
    let (gpu, tuning) = (ctx.gpu().unwrap(), Tuning::of_class(DeviceClass::Nvidia));
    let cube = |side: usize, dtype| {
        let matrix = Layout::row_major(&[1, side, side]);
        let product = Product::new(Types { factors: dtype, output: dtype }, &matrix, &matrix, &matrix);
        (product, Plan::new(gpu, &tuning, &product))
    };
    let (unread, (product, plan)) = (gpu.allocate(16).unwrap(), cube(4096, DType::F32));
    assert_eq!(Job { gpu, tuning, factors: [&unread; 2] }.axis_to_cut(&product, &plan), None);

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
    use super::super::cooperative::Form;
    use super::super::operands::Access;
    use super::super::shader::Multiply;
    use super::*;
    use crate::gpu::{Kernel, MatrixUnit};
    use crate::kernels::gemm::product::Types;

    /// No software driver runs fragments of 16, so this is all that can be asked of them there.
    #[test]
    fn every_form_is_valid_and_those_on_offer_are_right_at_any_subgroup_size() {
        for (size, factors) in [(8, DType::F16), (8, DType::F32), (16, DType::F16), (16, DType::F32)] {
            for form in Form::of(&MatrixUnit { size, factors, subgroup_size: 32, trusted: Default::default() }) {
                let kernel = Multiply {
                    method: Method::Cooperative(form),
                    types: Types { factors, output: factors },
                    native_f16: factors == DType::F16,
                    factors: [Access::PackedByDepth, Access::Strided],
                    output: Access::PackedAcross,
                };
                assert_eq!(kernel.shader().validate(), Ok(()), "{size} x {size} of {factors}");
            }
        }

        let context = context();
        let gpu = context.gpu().unwrap();
        for unit in &gpu.matrix_units {
            // Surplus subgroups, and then too few. Mesa takes half a minute to compile the large tile.
            for (variant, subgroup_size) in [(7, 2 * unit.subgroup_size), (2, unit.subgroup_size / 2)] {
                let [_, form] = Form::of(&MatrixUnit { subgroup_size, trusted: Default::default(), ..*unit });
                assert_eq!(check(gpu, Method::Cooperative(form), unit.factors, variant).wait(), Ok(()), "{form:?}");
            }
        }
    }
}
