//! Resizing and sampling, against their definitions.

mod reference;

use rand::Rng;
use treefold::Resampling::{self, *};
use treefold::{Context, DType, Device, DynArray, Edge, Error, Result, Wait, s, wgpu};

use self::reference::{Case, EDGES, FILL, Planes};
use crate::support::{all_contexts, both_sides, cpu, device_within, gpu, request, rng, tiny_gpu};

fn read(array: &DynArray) -> Result<Vec<Option<f64>>> {
    let (values, has_values) = (array.unmasked().cast::<f64>()?.to_vec().wait()?, array.has_value()?.to_vec().wait()?);
    Ok(values.into_iter().zip(has_values).map(|(value, has_value)| has_value.then_some(value)).collect())
}

fn compare(found: &DynArray, expected: &[Result<Option<f64>, ()>], what: &str) -> Result<()> {
    let tolerance = if found.dtype() == DType::F64 { 1e-11 } else { 2e-5 };
    let found = read(found)?;
    assert_eq!(found.len(), expected.len(), "{what}");
    assert!(expected.iter().filter(|it| it.is_err()).count() <= expected.len().div_ceil(8), "{what}");
    for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let agrees = match (found, *expected) {
            (Some(found), Ok(Some(expected))) => (found - expected).abs() <= tolerance * expected.abs().max(8.0),
            (found, Ok(expected)) => found == expected,
            (_, Err(())) => true,
        };
        assert!(agrees, "{what}: element {index} is {found:?}, not {expected:?}");
    }
    Ok(())
}

fn check_resize(
    contexts: &[&Context],
    (planes, dtype): (&Planes, DType),
    to: [usize; 2],
    method: Resampling,
    edge: Option<Edge>,
) -> Result<()> {
    let cell = [0, 1].map(|axis| planes.shape[axis + 1] as f64 / to[axis] as f64);
    let expected = Vec::from_iter((0..planes.shape[0] * to[0] * to[1]).map(|index| {
        let point = [index / to[1] % to[0], index % to[1]];
        let point = [0, 1].map(|axis| (point[axis] as f64 + 0.5) * cell[axis] - 0.5);
        planes.value(index / to[0] / to[1], point, cell, Case { method, edge })
    }));
    for ctx in contexts {
        let x = planes.on(ctx, dtype)?;
        let resize = x.resize(to, method);
        let found = edge.into_iter().fold(resize, |resize, edge| resize.constant(FILL).edge(edge)).to_array()?;
        assert_eq!((found.shape(), found.is_masked()), (&[planes.shape[0], to[0], to[1]][..], x.is_masked()));
        compare(&found, &expected, &format!("{method} of {x:?} to {to:?}, {edge:?}, on {ctx:?}"))?;
    }
    Ok(())
}

/// Points within and around a plane. A third are on centres, borders and corners.
fn points(planes: &Planes, count: usize) -> [Vec<f64>; 2] {
    let mut rng = rng(count as u64);
    [1, 2].map(|axis| {
        let range = -4.0..planes.shape[axis] as f64 + 3.0;
        let coordinates = (0..count).map(|index| (index, rng.random_range(range.clone())));
        coordinates.map(|(index, it)| if index % 3 == 0 { (it * 2.0).round() / 2.0 } else { it }).collect()
    })
}

fn check_sample(
    contexts: &[&Context],
    (planes, dtype): (&Planes, DType),
    (count, cell): (usize, [f64; 2]),
    method: Resampling,
    edge: Option<Edge>,
) -> Result<()> {
    let [rows, columns] = points(planes, count);
    let expected = Vec::from_iter((0..planes.shape[0] * count).map(|index| {
        let point = [rows[index % count], columns[index % count]];
        let is_within = (0..2).all(|axis| (-0.5..planes.shape[axis + 1] as f64 - 0.5).contains(&point[axis]));
        match is_within || edge.is_some() || matches!(method, Average | Sum | Mode) {
            true => planes.value(index / count, point, cell, Case { method, edge }),
            false => Ok(None),
        }
    }));
    for ctx in contexts {
        let x = planes.on(ctx, dtype)?;
        let sampling = x.sample(ctx.array(&rows)?, ctx.array(&columns)?, method).cell(cell);
        let found = edge.into_iter().fold(sampling, |sampling, edge| sampling.constant(FILL).edge(edge)).to_array()?;
        assert_eq!(
            (found.shape(), found.is_masked()),
            (&[planes.shape[0], count][..], x.is_masked() || edge.is_none())
        );
        compare(&found, &expected, &format!("{method} of {x:?} in cells of {cell:?}, {edge:?}, on {ctx:?}"))?;
    }
    Ok(())
}

#[test]
fn resizes_have_the_weights_of_their_method() -> Result<()> {
    for (missing, &method) in [0.0, 0.3].into_iter().flat_map(|it| Resampling::ALL.iter().map(move |all| (it, all))) {
        let planes = Planes::random([2, 18, 21], missing);
        for to in [[9, 7], [7, 10], [41, 50], [5, 47], [18, 8], [31, 21], [18, 21], [1, 1]] {
            check_resize(&all_contexts(), (&planes, DType::F32), to, method, None)?;
        }
    }
    Ok(())
}

#[test]
fn resizes_see_each_edge_even_far_beyond_a_short_axis() -> Result<()> {
    for (shape, to, missing) in [([1, 9, 12], [20, 5], 0.0), ([2, 1, 5], [3, 1], 0.0), ([1, 8, 9], [3, 13], 0.3)] {
        for edge in EDGES {
            for method in [Bilinear, Lanczos, Sum] {
                check_resize(&both_sides(), (&Planes::random(shape, missing), DType::F32), to, method, edge)?;
            }
        }
    }
    Ok(())
}

#[test]
fn samples_have_the_weights_of_their_method_at_each_edge() -> Result<()> {
    for (shape, missing) in [([2, 13, 17], 0.0), ([1, 14, 11], 0.3), ([1, 1, 3], 0.0)] {
        for (&method, edge) in Resampling::ALL.iter().flat_map(|method| EDGES.map(|edge| (method, edge))) {
            let planes = Planes::random(shape, missing);
            check_sample(&all_contexts(), (&planes, DType::F32), (331, [1.0; 2]), method, edge)?;
        }
    }
    Ok(())
}

#[test]
fn a_cell_is_the_box_of_a_sample_and_widens_its_weights() -> Result<()> {
    for (missing, edge) in [(0.0, None), (0.3, Some(Edge::Reflect))] {
        let planes = Planes::random([1, 40, 50], missing);
        for (&method, cell) in Resampling::ALL.iter().flat_map(|it| [[2.0, 3.0], [0.3, 4.7]].map(|cell| (it, cell))) {
            check_sample(&both_sides(), (&planes, DType::F32), (201, cell), method, edge)?;
        }
    }
    // The most taps, whose loops Mesa 22.3 would cut short in an invocation that took many points.
    check_sample(&[cpu(), gpu()], (&Planes::random([1, 9, 9], 0.0), DType::F32), (150, [32.0; 2]), Lanczos, EDGES[5])
}

#[test]
fn each_type_keeps_its_values_and_has_its_type_of_result() -> Result<()> {
    use DType::*;
    let planes = Planes::random([1, 7, 9], 0.2);
    for (dtype, weighted) in [(U8, F32), (I16, F32), (I32, F64), (U64, F64), (F64, F64)] {
        for method in [Nearest, Mode, Lanczos, Average] {
            check_resize(&[cpu(), gpu()], (&planes, dtype), [3, 13], method, None)?;
            check_sample(&[cpu(), gpu()], (&planes, dtype), (101, [1.0, 2.0]), method, EDGES[1])?;
            let (x, expected) =
                (planes.on(cpu(), dtype)?, if matches!(method, Nearest | Mode) { dtype } else { weighted });
            assert_eq!(
                [x.resize([2], method).to_array()?.dtype(), x.sample(&x, &x, method).to_array()?.dtype()],
                [expected; 2]
            );
        }
    }
    for ctx in both_sides() {
        let large = ctx.array(&[u64::MAX - 1, 5, u64::MAX - 1, u64::MAX])?;
        assert_eq!(large.resize([1], Mode).to_array()?.typed::<u64>()?.to_vec().wait()?, [u64::MAX - 1]);
        let halves = ctx.array(&[1.0f32, 2.0])?.cast_to(F16)?.resize([1], Average).to_array()?;
        assert_eq!((halves.dtype(), read(&halves)?), (F16, vec![Some(1.5)]));
        let total = ctx.full([256, 256], 1.0f32)?.cast_to(F16)?.resize([1, 1], Sum).to_array()?;
        assert_eq!((total.dtype(), read(&total)?), (F32, vec![Some(65_536.0)]));
        let truths = ctx.array(&[true, false, true, true])?;
        assert_eq!(read(&truths.resize([2], Average).to_array()?)?, [Some(0.5), Some(1.0)]);
        assert_eq!(truths.resize([1], Mode).to_array()?.typed::<bool>()?.to_vec().wait()?, [true]);
    }
    let refusal = planes.on(tiny_gpu(), I32)?.resize([2], Cubic).to_array();
    assert!(matches!(refusal, Err(Error::Unsupported(message)) if message.contains("float32")));
    Ok(())
}

#[test]
fn arrays_beyond_a_binding_are_cut() -> Result<()> {
    let shapes = [
        ([1, 150, 170], [190, 101]),
        ([1, 3, 20_001], [2, 20_001]),
        ([1, 1, 40_000], [1, 17_001]),
        ([300, 9, 8], [11, 7]),
    ];
    for ((shape, to), missing) in shapes.into_iter().zip([0.1, 0.0, 0.0, 0.0]) {
        let planes = Planes::random(shape, missing);
        for method in [Nearest, Cubic, Sum, Mode] {
            check_resize(&both_sides(), (&planes, DType::F32), to, method, None)?;
            for edge in [None, Some(Edge::Constant), Some(Edge::Wrap)] {
                let count = if edge.is_none() { 20_011 / shape[0] } else { 99 };
                check_sample(&both_sides(), (&planes, DType::F32), (count, [1.0, 1.5]), method, edge)?;
            }
        }
    }
    Ok(())
}

#[test]
fn cells_of_many_elements_are_summed_in_parts() -> Result<()> {
    for (shape, to) in [([2, 1, 70_001], [1, 1]), ([1, 2003, 5], [3, 2]), ([1, 3, 5000], [3, 7])] {
        for (method, edge) in [(Sum, None), (Average, None), (Lanczos, None), (Bilinear, Some(Edge::Wrap))] {
            check_resize(&both_sides(), (&Planes::random(shape, 0.0), DType::F32), to, method, edge)?;
        }
    }
    Ok(())
}

#[test]
fn a_sum_conserves_the_total() -> Result<()> {
    let planes = Planes::random([1, 61, 47], 0.2);
    let total: f64 = planes.values.iter().flatten().sum();
    for ctx in both_sides() {
        let x = planes.on(ctx, DType::U8)?;
        let steps = ctx.range(-3.0, 70.0, 2.5)?;
        let sampled = x.sample(steps.unsqueeze(1)?, &steps, Sum).cell([2.5; 2]).to_array()?;
        for sums in [x.resize([7, 130], Sum).to_array()?, x.resize([100, 3], Sum).to_array()?, sampled] {
            let found: f64 = read(&sums)?.into_iter().flatten().sum();
            assert!((found / total - 1.0).abs() < 1e-6, "{found}, not {total}");
        }
    }
    Ok(())
}

#[test]
fn positions_stay_exact_where_a_float32_has_no_fraction() -> Result<()> {
    const LEN: usize = (1 << 24) + 64;
    let values = Vec::from_iter((0..LEN).map(|index| (index % 4 * 8) as u8));
    for ctx in [cpu(), gpu()] {
        let x = ctx.array(&values)?;
        let columns = ctx.array(&[0.25, 1.499_999_99, 2.75].map(|it| f64::from(1 << 24) + it))?;
        let at = |method| read(&x.unsqueeze(0)?.sample(ctx.array(&[0.0])?, &columns, method).to_array()?);
        assert_eq!(at(Bilinear)?, [2.0, 12.0, 22.0].map(Some));
        assert_eq!(at(Nearest)?, [0.0, 8.0, 24.0].map(Some));
    }
    // The last cells lie just past their elements, by less than a float32 could tell.
    let found = cpu().array(values)?.resize([LEN - 1], Average).to_array()?;
    let share = 3.0 / LEN as f64;
    compare(&found.slice(s![-3..-2])?, &[Ok(Some(8.0 * (1.0 - share)))], "a long line")
}

#[test]
fn what_is_not_finite_spoils_only_the_results_that_it_has_weight_in() -> Result<()> {
    for ctx in both_sides() {
        let mut values = Vec::from_iter((0..144u8).map(f32::from));
        (values[65], values[78]) = (f32::NAN, f32::INFINITY);
        let (x, steps) = (ctx.array(&values)?.reshape([12, 12])?, ctx.range(0.0f32, 12.0, 1.0)?);
        let expected = format!("{:?}", read(&x)?);
        for method in [Bilinear, Cubic, Lanczos, Average] {
            let same = x.sample(steps.unsqueeze(1)?, &steps, method).to_array()?;
            assert_eq!(format!("{:?}", read(&same)?), expected, "{method}");
            let centres = x.resize([36, 36], method).to_array()?.slice(s![1..;3, 1..;3])?;
            assert_eq!(format!("{:?}", read(&centres)?), expected, "{method}");
        }
    }
    Ok(())
}

#[test]
fn a_coordinate_that_means_nothing_gives_no_value() -> Result<()> {
    for (ctx, &method) in both_sides().into_iter().flat_map(|ctx| Resampling::ALL.iter().map(move |it| (ctx, it))) {
        let x = ctx.full([8, 8], 5.0f32)?;
        let (rows, column) = (ctx.array(&[f64::NAN, f64::NEG_INFINITY, 1e300, -2e9, -0.0, 1e9])?, ctx.array(&[3u8])?);
        let found = read(&x.sample(&rows, &column, method).edge(Edge::Wrap).to_array()?)?;
        assert!(
            found[..4].iter().all(|it| it.unwrap().is_nan()) && found[4..] == [Some(5.0); 2],
            "{method}: {found:?}"
        );
        let found = read(&x.sample(&column, rows.with_nodata(1e9)?, method).edge(Edge::Clamp).to_array()?)?;
        assert_eq!(found, [None, None, None, None, Some(5.0), None], "{method}");
    }
    Ok(())
}

#[test]
fn views_and_expressions_give_what_their_copies_give_in_a_recording_too() -> Result<()> {
    let calls = |x: &DynArray, shift: &DynArray| -> Result<Vec<DynArray>> {
        let x = (x.swap_axes(0, 2)?.slice(s![1.., ..;-1])? * 2 + shift).with_nodata(7)?;
        let steps = x.context().range(0.0f32, 9.0, 0.75)?.into_dyn() + shift;
        let both = |&method: &Resampling| {
            let sampled = x.sample(steps.unsqueeze(1)?, &steps, method).cell([1.5; 2]).to_array()?;
            DynArray::concat(&[&sampled, &x.resize([5, 12], method).edge(Edge::Wrap).to_array()?], 1)?.filled(-1)
        };
        Resampling::ALL.iter().map(both).collect()
    };
    let planes = Planes::random([9, 11, 3], 0.0);
    for ctx in all_contexts().into_iter().filter(|ctx| ctx.device() == Device::Gpu) {
        let (mut x, mut shift) = (ctx.zeros::<f32>(planes.shape)?, ctx.zeros::<f32>([])?);
        let recording = ctx.record(|| calls(&x, &shift))?;
        for round in [1.0f32, 3.0] {
            x.view_mut().assign(planes.on(ctx, DType::F32)?.typed::<f32>()?)?;
            shift.view_mut().fill(round)?;
            recording.run()?;
            let stored = planes.on(cpu(), DType::F32)?.swap_axes(0, 2)?.copy()?.swap_axes(0, 2)?;
            for (found, expected) in recording.output().iter().zip(calls(&stored, &cpu().full([], round)?.into_dyn())?)
            {
                compare(found, &Vec::from_iter(read(&expected)?.into_iter().map(Ok)), &format!("{ctx:?}"))?;
            }
        }
    }
    Ok(())
}

#[test]
fn bad_arguments_are_refused_and_empty_results_are_not() -> Result<()> {
    for ctx in both_sides() {
        let (x, line, none) = (ctx.zeros::<u8>([2, 3, 4])?, ctx.zeros::<f32>([3])?, ctx.zeros::<f32>([0, 2])?);
        for &method in Resampling::ALL {
            let wrong_shapes = [
                x.resize([], method).to_array(),
                x.resize([1, 1, 1], method).to_array(),
                line.resize([2, 2], method).to_array(),
                none.resize([2, 2], method).to_array(),
                line.sample(&line, &line, method).to_array(),
                x.sample(&line, &none, method).to_array(),
                none.sample(&line, &line, method).to_array(),
            ];
            assert!(wrong_shapes.iter().all(|it| matches!(it, Err(Error::Shape(_)))), "{wrong_shapes:?}");
            assert!(matches!(x.resize([usize::MAX; 2], method).to_array(), Err(Error::TooLarge(_))));
            assert!(x.resize([1 << 50], method).to_array().is_err());
            assert_eq!(x.resize([0, 5], method).to_array()?.shape(), [2, 0, 5]);
            assert_eq!(none.resize([5], method).to_array()?.shape(), [0, 5]);
            assert_eq!(x.sample(&none, &none, method).to_array()?.shape(), [2, 0, 2]);
            assert!(x.with_nodata(1)?.resize([0], method).to_array()?.is_masked());
            assert!(x.sample(&none, &none, method).to_array()?.is_masked());
            assert!(!x.sample(&none, &none, method).edge(Edge::Wrap).to_array()?.is_masked());
            let point = line.slice(s![0])?;
            assert_eq!(read(&x.slice(s![0])?.sample(&point, &point, method).to_array()?)?, [Some(0.0)]);
        }
        let in_cells = |cell| x.sample(&line, &line, Lanczos).cell([1.0, cell]).to_array();
        assert!([0.0, -1.0, f64::NAN, f64::INFINITY].iter().all(|&it| matches!(in_cells(it), Err(Error::Argument(_)))));
        assert!([32.1, 1e300].iter().all(|&it| matches!(in_cells(it), Err(Error::TooLarge(_)))));
        assert!(matches!(x.sample(&line, &line, Nearest).constant(-1).to_array(), Err(Error::Overflow(_))));
    }
    let (x, other) = (cpu().zeros::<f32>([2, 2])?, gpu().zeros::<f32>([1])?);
    assert!(matches!(x.sample(&other, &other, Cubic).to_array(), Err(Error::ContextMismatch)));
    Ok(())
}

#[test]
fn an_element_that_a_cell_only_touches_has_no_weight() -> Result<()> {
    let stripes = Vec::from_iter((0..120).map(|index| if index / 10 % 2 == 0 { f64::NAN } else { 7.0 }));
    for (ctx, dtype) in [cpu(), gpu()].into_iter().flat_map(|ctx| [(ctx, DType::F32), (ctx, DType::F64)]) {
        let (x, row) = (ctx.array(&stripes)?.cast_to(dtype)?.unsqueeze(0)?, ctx.array(&[0.0])?);
        for per_stripe in [30, 3, 100, 50] {
            let (cell, cells) = (10.0 / f64::from(per_stripe), 0..12 * per_stripe);
            let columns = ctx.array(Vec::from_iter(cells.clone().map(|it| (f64::from(it) + 0.5) * cell - 0.5)))?;
            let expected = Vec::from_iter(cells.map(|it| Ok((it / per_stripe % 2 == 1).then_some(7.0))));
            for x in [x.with_nodata(f64::NAN)?, x.clone()] {
                let found = x.sample(&row, &columns, Average).cell([1.0, cell]).to_array()?;
                let found = if x.is_masked() { found } else { found.unmasked().with_nodata(f64::NAN)? };
                compare(&found, &expected, &format!("{x:?} in cells of {cell} on {ctx:?}"))?;
            }
        }
        // The weights of a wide cell are 0 at whole cells from its centre.
        for (method, cell) in [(Bilinear, 55), (Cubic, 41), (Cubic, 47), (Lanczos, 31)] {
            let mut values = vec![7.0; 201];
            values[100 + cell] = f64::NAN;
            let x = ctx.array(values)?.cast_to(dtype)?.unsqueeze(0)?;
            let found = x.sample(&row, ctx.array(&[100.0])?, method).cell([1.0, cell as f64]).to_array()?;
            compare(&found, &[Ok(Some(7.0))], &format!("{method} of {x:?} in a cell of {cell} on {ctx:?}"))?;
        }
    }
    Ok(())
}

#[test]
fn expressions_are_resampled_with_four_storage_buffers() -> Result<()> {
    let (device, queue) = device_within(wgpu::Limits::downlevel_defaults());
    let ctx = request(Device::Gpu).wgpu_device(device, queue).wait()?;
    let [x, a, b] = [[0.0f32, 1.0, 1.0, 0.0], [1.0, -1.0, 0.0, 0.0], [1.0, 1.0, 0.0, 0.0]]
        .map(|it| ctx.array(&it)?.reshape([2, 2]));
    let (x, a, b) = (x?, a?, b?);
    assert_eq!(read(&(&x * &a + &b).resize([1], Bilinear).to_array()?)?, [0.5, 0.0].map(Some));
    assert_eq!(read(&x.sample(&x + &a, &b, Bilinear).to_array()?)?, [0.0, 1.0, 1.0, 0.0].map(Some));
    Ok(())
}

#[test]
fn a_view_whose_copy_no_buffer_holds_is_resized() -> Result<()> {
    let limits =
        wgpu::Limits { max_buffer_size: 1 << 18, max_storage_buffer_binding_size: 1 << 16, ..Default::default() };
    let (device, queue) = device_within(limits);
    let small = request(Device::Gpu).wgpu_device(device, queue).wait()?;
    let planes = Planes::random([2, 231, 251], 0.0);
    for to in [[11, 13], [1, 2], [230, 9]] {
        let resized = |ctx| {
            planes.on(cpu(), DType::U8)?.to_context(ctx).wait()?.slice(s![.., 1.., 1..])?.resize(to, Average).to_array()
        };
        compare(&resized(&small)?, &Vec::from_iter(read(&resized(cpu())?)?.into_iter().map(Ok)), &format!("{to:?}"))?;
    }
    Ok(())
}

#[test]
fn the_loops_of_a_function_make_all_their_turns() -> Result<()> {
    let text = "fn count(n: f32) -> f32 { var sum = 0.0; while sum < n { sum += 1.0; } return sum; }";
    let count = gpu().wgsl_function(text, "count").wait()?;
    let counted = |len: usize, turns: f32| count.apply(gpu().array(vec![turns; len])?);
    compare(&counted(256, 500.0)?.resize([1], Average).to_array()?, &[Ok(Some(500.0))], "a resize")?;

    let x = Planes::random([1, 9, 9], 0.0).on(gpu(), DType::F32)?;
    let at = |rows: DynArray| x.sample(&rows, &rows, Lanczos).cell([32.0; 2]).edge(Edge::Wrap).to_array();
    let expected = read(&at(gpu().full([1], 3000.0f32)?.into_dyn())?)?[0];
    compare(&at(counted(1100, 3000.0)?)?, &[Ok(expected); 1100], "samples")
}

#[test]
fn weights_of_both_signs_overshoot_little_beside_missing_values() -> Result<()> {
    for (method, missing) in [(Cubic, 0.1), (Lanczos, 0.02)] {
        let mut rng = rng(5);
        let value = |_| if rng.random_bool(missing) { -1.0f32 } else { rng.random_range(0.0..100.0) };
        let x = cpu().array(Vec::from_iter((0..128 * 128).map(value)))?.reshape([128, 128])?.with_nodata(-1)?;
        let found = Vec::from_iter(read(&x.resize([512, 512], method).to_array()?)?.into_iter().flatten());
        let (least, most) = found.iter().fold((0.0f64, 0.0f64), |(least, most), &it| (least.min(it), most.max(it)));
        assert!(least > -60.0 && most < 160.0, "{method}: {least} to {most}");
        assert!(found.len() as f64 > (1.0 - missing) * 512.0 * 512.0, "{method}");
    }
    Ok(())
}

#[test]
fn a_resize_beyond_all_memory_is_refused_before_its_weights_are_computed() -> Result<()> {
    for (ctx, method) in both_sides().into_iter().flat_map(|ctx| [Average, Sum, Lanczos].map(|it| (ctx, it))) {
        let refusal = ctx.full([1], 1.0f32)?.broadcast_to([1 << 56])?.resize([1], method).to_array();
        assert!(matches!(refusal, Err(Error::TooLarge(_) | Error::OutOfMemory { .. })), "{refusal:?}");
    }
    Ok(())
}

#[test]
fn the_voters_of_many_points_are_counted_in_slabs() -> Result<()> {
    let planes = Planes::random([2, 40, 50], 0.2);
    check_sample(&[cpu(), tiny_gpu()], (&planes, DType::U8), (1100, [32.0; 2]), Mode, None)
}

#[test]
fn a_cell_larger_than_the_array_has_a_value() -> Result<()> {
    for method in [Cubic, Lanczos] {
        check_sample(&both_sides(), (&Planes::random([1, 4, 4], 0.0), DType::F32), (99, [16.0; 2]), method, None)?;
    }
    Ok(())
}

#[test]
fn what_lies_under_the_mask_of_a_sample_is_an_ordinary_nan() -> Result<()> {
    for ctx in both_sides() {
        let (zero, far) = (ctx.zeros::<f32>([1, 1])?, ctx.full([1, 1], 9.0f32)?);
        let shown = zero.sample(&far, &far, Bilinear).to_array()?.unmasked();
        assert!(read(&shown.sample(&zero, &zero, Bilinear).to_array()?)?[0].is_some_and(f64::is_nan));
    }
    Ok(())
}
