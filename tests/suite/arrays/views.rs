//! Views, against indexing by hand.

use treefold::DType::{self, *};
use treefold::{Array, Context, Device, DynArray, Error, Slice, Wait, s};

use super::plain::{Plain, Value};
use crate::support::{all_contexts, both_sides, cpu, request, rng};

fn counting(ctx: &Context, shape: &[usize]) -> Array<i32> {
    ctx.array((0..shape.iter().product::<usize>() as i32).collect::<Vec<_>>()).unwrap().reshape(shape).unwrap()
}

#[track_caller]
fn assert_view(view: treefold::Result<Array<i32>>, shape: &[usize], values: &[i32]) {
    let view = view.unwrap();
    assert_eq!((view.shape(), &view.to_vec().wait().unwrap()[..]), (shape, values));
}

/// The positions that Python's `start:end:step` takes of `len`.
fn python_slice(len: isize, start: Option<isize>, end: Option<isize>, step: isize) -> Vec<i32> {
    let from_start = |position: isize| if position < 0 { position + len } else { position };
    let (start, end) = (start.map(from_start), end.map(from_start));
    let within = |&at: &isize| match step > 0 {
        true => start.is_none_or(|start| at >= start) && end.is_none_or(|end| at < end),
        false => start.is_none_or(|start| at <= start) && end.is_none_or(|end| at > end),
    };
    let in_order = (0..len).map(|at| if step > 0 { at } else { len - 1 - at });
    in_order.filter(within).step_by(step.unsigned_abs()).map(|at| at as i32).collect()
}

#[test]
fn ranges_mean_what_they_do_in_python() {
    let bounds = || (-7..=7).chain([isize::MIN, isize::MAX]).map(Some).chain([None]);
    for len in [0, 1, 5] {
        let x = counting(cpu(), &[len]);
        for step in [1, 2, 3, -1, -2, isize::MAX, isize::MIN] {
            for (start, end) in bounds().flat_map(|start| bounds().map(move |end| (start, end))) {
                let found = x.slice([Slice::range(start, end, step)]).unwrap().to_vec().wait().unwrap();
                assert_eq!(found, python_slice(len as isize, start, end, step), "{start:?}:{end:?}:{step} of {len}");
            }
        }
    }
}

#[test]
fn each_kind_of_view() {
    for ctx in both_sides() {
        let x = counting(ctx, &[2, 3, 4]);
        assert_view(x.slice(s![1, ..;-2, 1..-1]), &[2, 2], &[21, 22, 13, 14]);
        assert_view(x.slice(s![Slice::ELLIPSIS, -1, Slice::NEW_AXIS]), &[2, 3, 1], &[3, 7, 11, 15, 19, 23]);
        assert_view(x.slice(s![0, 1..=-1, 2..=0;-2]), &[2, 2], &[6, 4, 10, 8]);
        assert_view(x.slice(s![1, 2, 3]), &[], &[23]);
        assert_view(x.slice_axis(-1, 9..), &[2, 3, 0], &[]);
        assert_view(x.diagonal(0), &[2, 3], &[0, 5, 10, 12, 17, 22]);
        assert_view(x.diagonal(2), &[2, 2], &[2, 7, 14, 19]);
        assert_view(x.diagonal(-2), &[2, 1], &[8, 20]);
        assert_view(x.diagonal(isize::MIN), &[2, 0], &[]);
        let m = counting(ctx, &[2, 3]);
        assert_view(m.transpose(), &[3, 2], &[0, 3, 1, 4, 2, 5]);
        assert_view(m.flip(-1), &[2, 3], &[2, 1, 0, 5, 4, 3]);
        assert_view(m.unsqueeze(-1).unwrap().swap_axes(0, 2), &[1, 3, 2], &[0, 3, 1, 4, 2, 5]);
        assert_view(m.unsqueeze(1).unwrap().squeeze(-2), &[2, 3], &[0, 1, 2, 3, 4, 5]);
        assert_view(m.slice(s![.., 1..2]).unwrap().broadcast_to([1, 2, 2]), &[1, 2, 2], &[1, 1, 4, 4]);
        assert_view((&m * 2).transpose().unwrap().reshape([6]), &[6], &[0, 6, 2, 8, 4, 10]);
    }
}

#[test]
fn views_copy_nothing() {
    let ctx = request(Device::Cpu).wait().unwrap();
    let x = counting(&ctx, &[4, 6]);
    let columns = x.slice(s![.., ..;2]).unwrap().reshape([2, 6]).unwrap();
    let split = x.transpose().unwrap().flip(0).unwrap().reshape([2, 3, 1, 4]).unwrap();
    assert_eq!(ctx.counters().cpu_calls, 0);
    assert_view(Ok(columns), &[2, 6], &[0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22]);
    assert_view(split.slice(s![1, 0, 0]), &[4], &[2, 8, 14, 20]);
}

#[test]
fn bad_views_are_errors() {
    let x = counting(cpu(), &[2, 3]);
    let message = |view: treefold::Result<Array<i32>>| view.unwrap_err().to_string();
    assert_eq!(message(x.slice(s![0, -4])), "wrong shape: the index -4 is outside an axis of length 3");
    assert_eq!(message(x.slice(s![.., .., ..])), "wrong shape: 3 slices are too many for the shape [2, 3]");
    assert_eq!(message(x.flip(2)), "wrong shape: there is no axis 2 among 2 axes");
    let refused = [
        x.slice(s![..;0]),
        x.slice(s![usize::MAX]),
        x.slice([Slice::ELLIPSIS; 2]),
        x.slice([Slice::NEW_AXIS; 31]),
        x.permute([1, -1]),
        x.permute([0]),
        x.squeeze(0),
        x.unsqueeze(3),
        x.reshape([4]),
        x.reshape([6]).unwrap().diagonal(0),
        x.broadcast_to([3]),
        x.broadcast_to([2, 1]),
    ];
    assert!(refused.iter().all(|view| matches!(view, Err(Error::Shape(_) | Error::Argument(_)))), "{refused:?}");
    assert!(matches!(x.broadcast_to([usize::MAX, 2, 3]), Err(Error::TooLarge(_))));
}

fn check_permutation(ctx: &Context, dtype: DType, shape: &[usize], order: &[usize]) {
    let stored = Plain::random(&mut rng(1), dtype, shape, 1000);
    let permuted: Vec<_> = order.iter().map(|&axis| shape[axis]).collect();
    let expected = Plain::from_fn(dtype, &permuted, |index| {
        let mut original = vec![0; index.len()];
        order.iter().zip(index).for_each(|(&axis, &at)| original[axis] = at);
        stored.at(&original)
    });
    let view = stored.on(ctx).permute(order.iter().map(|&axis| axis as isize).collect::<Vec<_>>()).unwrap();
    expected.assert_is(&view, &format!("{shape:?} permuted by {order:?}"));
}

#[test]
fn large_permutations_cover_their_tiles_and_edges() {
    for ctx in all_contexts() {
        check_permutation(ctx, F32, &[131, 1061], &[1, 0]);
        check_permutation(ctx, U8, &[164, 3, 100], &[2, 1, 0]);
    }
    for (dtype, shape, order) in
        [(I64, [2, 320, 256], [0, 2, 1]), (F16, [3, 200, 150], [1, 2, 0]), (F32, [70, 90, 3], [1, 0, 2])]
    {
        both_sides().into_iter().for_each(|ctx| check_permutation(ctx, dtype, &shape, &order));
    }
}

#[test]
fn rows_columns_and_single_elements_broadcast_at_every_width() {
    for (ctx, dtype) in both_sides().into_iter().flat_map(|ctx| [U8, I16, F32, I64].map(|dtype| (ctx, dtype))) {
        for columns in [1100, 3] {
            let shapes: [&[usize]; 4] = [&[37, columns], &[columns], &[37, 1], &[]];
            let parts = shapes.map(|shape| Plain::random(&mut rng(shape.len() as u64), dtype, shape, 100));
            let sum = |at: &[usize]| Value::Int(parts.iter().map(|part| part.at(at).real() as i128).sum());
            let found = parts.iter().map(|part| part.on(ctx)).reduce(|a: DynArray, b| a + b).unwrap();
            Plain::from_fn(dtype, shapes[0], sum).assert_is(&found, &format!("rows of {columns}"));
        }
    }
}

#[test]
fn a_large_view_is_read_in_row_major_order_across_the_steps_of_the_cpu() {
    for shape in [[2, 3, (1 << 22) + 5], [3, 2100, 2100], [5, 1, 1 << 20]] {
        let ramp = |extent: usize, step: usize| (0..extent).map(|at| (at % 251 * step) as u8).collect::<Vec<_>>();
        let ramps = [ramp(shape[0], 64), ramp(shape[1], 7), ramp(shape[2], 1)];
        let along = |axis: usize| {
            let line = cpu().array(&ramps[axis]).unwrap();
            line.reshape([&shape[axis..=axis], &[1, 1][axis..]].concat()).unwrap()
        };
        let read = (along(0) + along(1) + along(2)).to_vec().wait().unwrap();
        for (line, values) in read.chunks(shape[2]).enumerate() {
            let base = ramps[0][line / shape[1]].wrapping_add(ramps[1][line % shape[1]]);
            assert!(values.iter().zip(&ramps[2]).all(|(value, step)| *value == base.wrapping_add(*step)), "{shape:?}");
        }
    }
}
