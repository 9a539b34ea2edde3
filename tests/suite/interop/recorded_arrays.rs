//! Which arrays a recording follows, among the clones, views and expressions of one storage.

use treefold::{Array, Result, Wait, s};

use super::recordings::refusal;
use super::{App, read, whole_numbers, zip};
use crate::support::{gpu, tiny_gpu};

#[test]
fn an_input_changes_by_its_own_writes_and_not_by_those_of_its_clones() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;
    let total = gpu().record(|| x.sum().to_array())?;
    let (mut clone, mut view, kept) = (x.clone(), x.reshape([4])?, x.clone());
    clone += 10.0;
    view += 100.0;
    total.run()?;
    assert_eq!(read(total.output()), [10.0]);
    x *= 2.0;
    total.run()?;
    assert_eq!((read(total.output()), read(&kept)), (vec![20.0], vec![1.0, 2.0, 3.0, 4.0]));
    Ok(())
}

#[test]
fn a_write_to_a_slice_of_an_input_stays_out_of_the_recording() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0, 3.0, 4.0])?;
    let total = gpu().record(|| x.sum().to_array())?;
    let mut slice = x.slice(s![1..3])?;
    slice += 100.0;
    x *= 2.0;
    total.run()?;
    assert_eq!((read(total.output()), read(&slice)), (vec![20.0], vec![102.0, 103.0]));
    Ok(())
}

#[test]
fn a_run_reads_what_the_calls_would_of_views_clones_and_expressions() -> Result<()> {
    let values = whole_numbers(11, 12);
    let mut source = gpu().array(&values)?;
    let (mut lazy, mut grid, mut clone) = (&source * 2.0, source.reshape([3, 4])?, source.clone());
    let pair = gpu().array(&values)?;
    let (mut head, mut tail) = (pair.slice(s![..6])?, pair.slice(s![6..])?);
    drop(pair);
    let calls = |arrays: [&Array<f32>; 5]| arrays.map(|array| array * 1.0);
    let recording = gpu().record(|| Ok(calls([&lazy, &grid, &clone, &head, &tail])))?;
    let mut expected = [zip(&values, &values, |a, b| a + b), values.clone(), values.clone(), vec![], vec![]];
    (expected[3], expected[4]) = (values[..6].to_vec(), values[6..].to_vec());
    for round in 0..3 {
        source += 1000.0;
        recording.run()?;
        assert_eq!(recording.output().each_ref().map(read), expected, "{round}");
        for (index, array) in [&mut lazy, &mut grid, &mut clone, &mut head, &mut tail].into_iter().enumerate() {
            *array += 1.0 + index as f32;
            expected[index].iter_mut().for_each(|value| *value += 1.0 + index as f32);
        }
    }
    Ok(())
}

#[test]
fn every_run_fills_the_views_clones_and_expressions_that_the_closure_returns() -> Result<()> {
    let (mut x, mut state) = (gpu().array(&[1f32, 2.0])?, gpu().array(&[0f32])?);
    let recording = gpu().record(|| {
        let before = state.eval()?;
        state += 1.0;
        Ok([&x * 2.0, x.slice(s![1..])?, x.clone(), before, state.clone()])
    })?;
    for round in [1.0, 2.0, 3.0] {
        x.view_mut().fill(round)?;
        state *= 10.0;
        let before = read(&state)[0];
        recording.run()?;
        let expected = [vec![2.0 * round; 2], vec![round], vec![round; 2], vec![before], vec![before + 1.0]];
        assert_eq!(recording.output().each_ref().map(read), expected);
    }
    Ok(())
}

#[test]
fn a_write_that_a_recording_could_not_follow_is_refused() -> Result<()> {
    let mut a = gpu().array(&[1f32, 2.0])?;
    let (b, mut masked) = (a.clone(), gpu().array(&[0f32, 4.0])?.with_nodata(0.0)?);
    let sums = gpu().record(|| Ok((&a + &b, masked.sum().to_array()?)))?;
    assert!(refusal(a.view_mut().fill(5.0)).contains("copy()"));
    assert!(refusal(masked.view_mut().fill(5.0)).contains("no room for a mask"));
    sums.run()?;
    assert_eq!((read(&sums.output().0), read(&sums.output().1), read(&a)), (vec![2.0, 4.0], vec![4.0], vec![1.0, 2.0]));
    Ok(())
}

#[test]
fn a_read_in_progress_does_not_see_a_later_write_to_an_input() -> Result<()> {
    let (ctx, values) = (tiny_gpu(), whole_numbers(12, 200_000));
    let mut x = ctx.array(&values)?.copy()?;
    let _recording = ctx.record(|| x.sum().to_array())?;
    let mut reading = Box::pin(x.to_vec());
    let early = reading.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    x.view_mut().fill(99.0)?;
    let found = if let std::task::Poll::Ready(found) = early { found? } else { reading.wait()? };
    assert!(found == values);
    Ok(())
}

#[test]
fn state_leaves_its_clones_behind_unless_the_recording_uses_them() -> Result<()> {
    let values = whole_numbers(3, 10);
    let plus = |term: f32| zip(&values, &values, |a, _| a + term);
    for written in [[true, false], [false, true], [true, true]] {
        let original = gpu().array(&values)?;
        let (clone, unused) = (original.clone(), &original + 5.0);
        let mut arrays = [original, clone];
        let outcome = gpu().record(|| {
            arrays.iter_mut().zip(written).filter(|it| it.1).for_each(|(array, _)| *array += 1.0);
            Ok(())
        });
        let expected = if written == [true; 2] {
            assert!(refusal(outcome).contains("copy()"));
            [0.0; 2]
        } else {
            outcome.and_then(|step| step.run().and_then(|()| step.run()))?;
            written.map(|is_written| 2.0 * f32::from(is_written))
        };
        assert_eq!((arrays.map(|array| read(&array)), read(&unused)), (expected.map(plus), plus(5.0)));
    }
    let mut state = gpu().array(&values)?;
    let view = state.slice(s![..4])?;
    let outcome = gpu().record(|| state.view_mut().fill(0.0).and_then(|()| view.sum().to_array()));
    assert!(refusal(outcome).contains("copy()"));
    assert_eq!((read(&state), read(&view)), (values.clone(), values[..4].to_vec()));
    let mut lazy = gpu().array(&values)? * 2.0;
    let step = gpu().record(|| lazy.view_mut().update(|old| Ok(old + 1.0)))?;
    step.run().and_then(|()| step.run())?;
    assert_eq!(read(&lazy), zip(&values, &values, |a, b| a + b + 2.0));
    Ok(())
}

#[test]
fn a_read_in_pieces_does_not_see_a_recording_that_is_made_meanwhile() -> Result<()> {
    // Many pieces of staging memory, of which the first poll starts two.
    let values = whole_numbers(15, 10 << 20);
    let mut x = gpu().array(&values)?.copy()?;
    let mut reading = Box::pin(x.to_vec());
    let early = reading.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    gpu().record(|| x.view_mut().fill(99.0))?.run()?;
    let found = if let std::task::Poll::Ready(found) = early { found? } else { reading.wait()? };
    assert!(found == values);
    Ok(())
}

#[test]
fn the_last_clone_of_an_input_does_not_take_its_place() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0])?;
    let clone = x.clone();
    let total = gpu().record(|| clone.sum().to_array())?;
    drop(clone);
    x += 10.0;
    total.run()?;
    assert_eq!((read(total.output()), read(&x)), (vec![3.0], vec![11.0, 12.0]));
    Ok(())
}

#[test]
fn an_array_is_an_input_for_as_long_as_a_recording_can_run() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0])?;
    let clone = x.clone();
    let (of_clone, inner) = (gpu().record(|| clone.sum().to_array())?, gpu().record(|| x.sum().to_array())?);
    assert!(refusal(x.view_mut().fill(0.0)).contains("copy()"));
    let outer = gpu().record(|| inner.run().and_then(|()| inner.output().copy()))?;
    drop((of_clone, inner));
    assert_eq!([x.is_recorded(), clone.is_recorded()], [true, false]);
    x += 10.0;
    outer.run()?;
    assert_eq!((read(outer.output()), read(&clone)), (vec![23.0], vec![1.0, 2.0]));
    drop(outer);
    assert!(!x.is_recorded());
    Ok(())
}

#[test]
fn what_is_broadcast_from_an_input_keeps_its_elements() -> Result<()> {
    let mut row = gpu().array(&[1f32, 2.0])?;
    let (mut rows, outer) = (row.broadcast_to([2, 2])?, row.reshape([2, 1])? * &row);
    let recording = gpu().record(|| Ok([&row * 1.0, &rows * 1.0, &outer * 1.0]))?;
    row += 10.0;
    assert!(refusal(rows.view_mut().fill(0.0)).contains("would not reach"));
    recording.run()?;
    let expected = [vec![11.0, 12.0], vec![1.0, 2.0, 1.0, 2.0], vec![1.0, 2.0, 2.0, 4.0]];
    assert_eq!(recording.output().each_ref().map(read), expected);
    // Long enough that it must be cut, though it has been given memory once already.
    let long = (0..200).fold(outer.clone(), |sum, _| sum + &outer);
    assert_eq!(read(&long), [201.0, 402.0, 402.0, 804.0]);
    Ok(())
}

#[test]
fn a_recorded_view_of_the_callers_buffer_stays_on_it() -> Result<()> {
    let app = App::new();
    let buffer = app.buffer(&[1.0, 2.0, 3.0]);
    let mut all = app.adopt(&buffer);
    let mut tail = all.slice(s![1..])?;
    let total = app.ctx.record(|| tail.sum().to_array())?;
    assert!(refusal(tail.view_mut().fill(0.0)).contains("would not reach"));
    assert!(refusal(all.view_mut().fill(0.0)).contains("inside the closure"));
    app.fill(&buffer, &[4.0, 5.0, 6.0]);
    total.run()?;
    assert_eq!((read(total.output()), read(&tail)), (vec![11.0], vec![5.0, 6.0]));
    Ok(())
}

#[test]
fn each_result_has_memory_of_its_own_that_every_run_fills() -> Result<()> {
    let (x, mut results) = (gpu().array(&[1f32, 2.0])?, Vec::new());
    let recording = gpu().record(|| {
        let doubled = (&x * 2.0).eval()?;
        results = vec![doubled.clone(), doubled.flip(0)?, doubled, gpu().array(&[7f32, 8.0])?];
        treefold::Output::make_output(&mut results)
    })?;
    for _ in 0..2 {
        recording.run()?;
        assert_eq!(Vec::from_iter(results.iter().map(read)), [[2.0, 4.0], [4.0, 2.0], [2.0, 4.0], [7.0, 8.0]]);
        results.iter_mut().try_for_each(|result| result.view_mut().fill(0.0))?;
    }
    Ok(())
}

#[test]
fn arrays_that_have_moved_apart_are_no_rivals() -> Result<()> {
    let mut a = gpu().array(&[1f32, 2.0])?;
    let mut b = a.clone();
    let steps = [&mut a, &mut b].map(|array| gpu().record(|| array.view_mut().update(|old| Ok(old + 1.0))));
    steps.iter().try_for_each(|step| step.as_ref().map_err(Clone::clone)?.run())?;
    assert_eq!([read(&a), read(&b)], [[2.0, 3.0]; 2]);

    // A view follows the state of one recording, and has memory of its own in a later one.
    let first = a.slice(s![0])?;
    drop((gpu().record(|| Ok(&first * 1.0))?, steps));
    let sums = gpu().record(|| Ok(&a + &first))?;
    a += 10.0;
    sums.run()?;
    assert_eq!(read(sums.output()), [14.0, 15.0]);
    Ok(())
}

#[test]
fn a_clone_that_is_gone_is_still_read_and_a_refused_operator_fails_the_runs() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0])?;
    let earlier = x.clone();
    let change = gpu().record(|| Ok(&x - &earlier))?;
    drop(earlier);
    assert!(refusal(x.view_mut().fill(0.0)).contains("copy()"));
    change.run()?;
    x += 1.0;
    assert!(refusal(change.run()).contains("copy()"));
    Ok(())
}

#[test]
fn an_expression_that_one_recording_reads_in_place_gets_no_memory_from_another() -> Result<()> {
    let x = gpu().array(&[1f32, 2.0])?;
    let doubling = gpu().record(|| Ok(&x * 2.0))?;
    doubling.run()?;
    let mut more = doubling.output() + 1.0;
    let _reading = gpu().record(|| Ok(&more * 1.0))?;
    drop(doubling);
    let _later = gpu().record(|| Ok(-&more))?;
    assert!(refusal(more.view_mut().fill(0.0)).contains("would not reach"));
    let clone = more.clone();
    drop((gpu().record(|| Ok(-&clone))?, clone));
    assert!(refusal(more.view_mut().fill(0.0)).contains("would not reach"));
    let _again = gpu().record(|| Ok(-&more))?;
    assert!(refusal(more.view_mut().fill(0.0)).contains("would not reach"));
    Ok(())
}

#[test]
fn another_thread_never_sees_the_unfilled_copy_of_a_recorded_write() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0])?;
    let kept = x.clone();
    let _step = gpu().record(|| {
        x += 1.0;
        let seen = std::thread::scope(|scope| scope.spawn(|| kept.to_vec().wait()).join().unwrap());
        assert!(refusal(seen).contains("another thread"));
        Ok(())
    })?;
    assert_eq!(read(&kept), [1.0, 2.0]);
    Ok(())
}

#[test]
fn a_separable_clone_of_former_state_is_an_input_of_its_own() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0])?;
    let step = gpu().record(|| x.view_mut().update(|old| Ok(old + 1.0)))?;
    step.run()?;
    let earlier = x.separable_clone().typed::<f32>()?;
    drop(step);
    let change = gpu().record(|| Ok(&x - &earlier))?;
    x.view_mut().fill(10.0)?;
    change.run()?;
    assert_eq!(read(change.output()), [8.0, 7.0]);
    Ok(())
}
