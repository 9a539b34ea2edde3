//! Sweeps in the manner of the reference BLAS tests, and the shapes that have kernels of their own.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use treefold::{Device, DeviceClass, Error, Limits, Wait, bf16, f16};

use super::case::{Case, Number, Storage};
use crate::support::{all_contexts, cpu, discrete_gpu, gpu, request, rng, tiny_gpu};

/// 0, 1, primes, and each edge of a tile with its neighbours.
const SIZES: [usize; 27] =
    [0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 97, 127, 128, 129, 1, 4];
const COEFFICIENTS: [f64; 4] = [0.0, 1.0, -1.5, 0.5];

fn random_case(rng: &mut StdRng) -> Case {
    let storage = |rng: &mut StdRng, is_factor: bool| Storage {
        transposed: rng.random(),
        column_major: rng.random(),
        offset: *[0, 1, 4, 67].choose(rng).unwrap(),
        padding: *[0, 1, 3, 4].choose(rng).unwrap(),
        broadcast: is_factor && rng.random_ratio(1, 4),
    };
    Case {
        batch: *[1, 1, 1, 1, 1, 2, 3, 3, 0].choose(rng).unwrap(),
        shape: [(); 3].map(|()| *SIZES.choose(rng).unwrap()),
        storage: [storage(rng, true), storage(rng, true), storage(rng, false)],
        alpha: if rng.random() { 1.0 } else { *COEFFICIENTS.choose(rng).unwrap() },
        beta: *COEFFICIENTS.choose(rng).unwrap(),
    }
}

#[test]
fn a_seeded_sweep_agrees_with_the_reference() {
    for (ctx, cases) in [(cpu(), 600), (gpu(), 200), (discrete_gpu(), 24)] {
        let mut rng = rng(cases);
        (0..cases).for_each(|_| random_case(&mut rng).check::<f32, f32>(ctx));
    }
}

#[test]
fn aligned_operands_in_every_order() {
    for ctx in [cpu(), gpu(), discrete_gpu()] {
        for order in 0..8 {
            // With the odd shape, aligned lines end in the middle of a quad.
            let ([m, n, k], padding) =
                if matches!(order, 1 | 2 | 5 | 6) { ([67, 35, 43], 1) } else { ([68, 36, 44], 4) };
            let storage =
                [1, 2, 4].map(|bit| Storage { column_major: order & bit != 0, padding, ..Storage::default() });
            Case { storage, alpha: 0.5, beta: -1.5, ..Case::new(m, n, k) }.check::<f32, f32>(ctx);
        }
    }
}

#[test]
fn every_type_on_the_cpu() {
    fn sweep<T: Number, C: Number>() {
        let mut rng = rng(7);
        (0..80).for_each(|_| random_case(&mut rng).check::<T, C>(cpu()));
        // Past the blocks of the tiled kernel, and split by depth.
        Case { beta: 0.5, ..Case::new(259, 21, 515) }.check::<T, C>(cpu());
        Case { beta: 0.5, ..Case::new(3, 2, 20_000) }.check::<T, C>(cpu());
    }
    let sweeps = [sweep::<f16, f16>, sweep::<f16, f32>, sweep::<bf16, bf16>, sweep::<bf16, f32>, sweep::<f64, f64>];
    sweeps
        .into_iter()
        .chain([sweep::<i32, i32>, sweep::<u32, u32>, sweep::<i64, i64>, sweep::<u64, u64>])
        .for_each(|sweep| sweep());
}

#[test]
fn every_type_on_the_gpu() {
    fn forms<T: Number, C: Number>(ctx: &treefold::Context) {
        let odd = Storage { offset: 1, padding: 1, ..Storage::TRANSPOSED };
        Case { alpha: -1.5, beta: 0.5, ..Case::new(40, 36, 20) }.check::<T, C>(ctx);
        Case { storage: [odd; 3], beta: 1.0, ..Case::new(5, 3, 1100) }.check::<T, C>(ctx);
    }
    // Without `shader-f16`, and then with it and with any matrix units.
    forms::<f16, f16>(tiny_gpu());
    forms::<f16, f16>(discrete_gpu());
    forms::<f16, f32>(gpu());
    forms::<bf16, bf16>(tiny_gpu());
    forms::<i32, i32>(tiny_gpu());
    forms::<u32, u32>(discrete_gpu());

    for (dtype, run) in [("float64", forms::<f64, f64> as fn(_)), ("int64", forms::<i64, i64>)] {
        let product = |ctx: &treefold::Context| {
            let matrix = ctx.array_from_bytes(dtype.parse().unwrap(), &[1, 1], &[0; 8]).unwrap();
            matrix.matmul(&matrix).map(drop)
        };
        assert!(matches!(product(tiny_gpu()), Err(Error::Unsupported(message)) if message.contains(dtype)));
        match product(discrete_gpu()) {
            Ok(()) => run(discrete_gpu()),
            Err(error) => assert!(matches!(error, Error::Unsupported(_)), "{error}"),
        }
    }
}

#[test]
fn a_matrix_times_a_vector_both_ways() {
    for ctx in [cpu(), gpu(), discrete_gpu()] {
        for (outputs, depth) in [(260, 1028), (131, 777), (2100, 3), (1, 5000)] {
            for matrix in [Storage::default(), Storage::TRANSPOSED] {
                let storage = [matrix, Storage::default(), Storage::default()];
                Case { storage, beta: 1.0, ..Case::new(outputs, 1, depth) }.check::<f32, f32>(ctx);
            }
        }
    }
}

#[test]
fn a_covariance_splits_its_depth_and_gives_the_same_bits_each_time() {
    for ctx in all_contexts() {
        for bands in [Storage::default(), Storage::TRANSPOSED] {
            let storage = [bands, Storage { transposed: !bands.transposed, ..bands }, Storage::default()];
            Case { storage, alpha: 0.5, beta: 1.0, ..Case::new(12, 12, 20_004) }.check::<f32, f32>(ctx);
        }
        let mut rng = rng(3);
        let values: Vec<f32> = (0..12 * 20_004).map(|_| rng.random()).collect();
        let pixels = ctx.array(values).unwrap().reshape([20_004, 12]).unwrap();
        let covariance = || pixels.transpose().unwrap().matmul(&pixels).unwrap().to_bytes().wait().unwrap();
        assert_eq!(covariance(), covariance());
    }
}

#[test]
fn many_small_matrices() {
    for ctx in all_contexts() {
        Case { batch: 70_000, ..Case::new(3, 3, 3) }.check::<f32, f32>(ctx);
        Case { batch: 301, beta: 1.0, ..Case::new(12, 8, 4) }.check::<f32, f32>(ctx);
    }
    let ctx = request(Device::Gpu).wait().unwrap();
    Case { batch: 70_000, ..Case::new(2, 2, 2) }.check::<f32, f32>(&ctx);
    assert_eq!(ctx.counters().dispatches, 1);
}

#[test]
fn operands_beyond_a_binding_go_panel_by_panel() {
    for class in [DeviceClass::Software, DeviceClass::Mobile] {
        let ctx = request(Device::Gpu).limits(Limits::Tiny).device_class(class).wait().unwrap();
        let padded = Storage { offset: 3, padding: 1, ..Storage::default() };
        let storage = [Storage { transposed: true, ..padded }, padded, padded];
        Case { storage, alpha: 0.5, beta: -1.5, ..Case::new(190, 200, 210) }.check::<f32, f32>(&ctx);
        assert!(ctx.counters().submits > 3, "{:?}", ctx.counters());
    }
    // Only the last panel rounds to the output's type.
    let odd = Storage { offset: 1, ..Storage::default() };
    Case { storage: [odd; 3], beta: 1.0, ..Case::new(150, 130, 400) }.check::<f16, f16>(tiny_gpu());
    Case { beta: 0.5, ..Case::new(1, 300, 300) }.check::<f32, f32>(tiny_gpu());
    Case { beta: 0.5, ..Case::new(300, 300, 0) }.check::<f32, f32>(tiny_gpu());
}

#[test]
fn products_of_several_steps_on_the_cpu() {
    // Cut by depth, by outputs and by batch, and with more splits than are held at once.
    let ctx = request(Device::Cpu).threads(1).wait().unwrap();
    Case { alpha: 0.5, beta: -1.5, ..Case::new(190, 200, 700) }.check::<i32, i32>(&ctx);
    Case { batch: 40, beta: 1.0, ..Case::new(80, 80, 80) }.check::<u32, u32>(&ctx);
    Case { alpha: 0.5, beta: -1.5, ..Case::new(1, 2, 2_200_000) }.check::<i64, i64>(&ctx);
    Case { beta: 0.5, ..Case::new(1, 1100, 17_000) }.check::<f32, f32>(&ctx);
}

#[test]
fn the_steps_of_a_product_do_not_depend_on_the_threads() {
    let mut rng = rng(5);
    for [m, n, k] in [[1100, 900, 1300], [1, 2100, 17_000], [12, 12, 300_000]] {
        let mut random = |len: usize| -> Vec<f32> { (0..len).map(|_| rng.random_range(-1.0..1.0)).collect() };
        let (a, b) = (random(m * k), random(k * n));
        let [one, three] = [1, 3].map(|threads| {
            let ctx = request(Device::Cpu).threads(threads).wait().unwrap();
            let (a, b) = (ctx.array(&a).unwrap().reshape([m, k]).unwrap(), ctx.array(&b).unwrap());
            a.matmul(&b.reshape([k, n]).unwrap()).unwrap().to_vec().wait().unwrap()
        });
        assert!(one == three, "{m} x {n} x {k}");
        for index in (0..m * n).step_by(m * n / 100) {
            let terms = (0..k).map(|depth| f64::from(a[index / n * k + depth]) * f64::from(b[depth * n + index % n]));
            assert!((f64::from(one[index]) - terms.sum::<f64>()).abs() < 0.01, "{m} x {n} x {k} at {index}");
        }
    }
}
