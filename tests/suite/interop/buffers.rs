//! Arrays on the caller's buffers.

use treefold::wgpu::{self, BufferUsages};
use treefold::{DType, Error, ReductionOp, Result, Segments, Wait, s};

use super::{App, read, whole_numbers, zip};

fn total(values: &[f32]) -> f64 {
    values.iter().copied().map(f64::from).sum()
}

#[test]
fn every_future_sees_the_buffer_as_it_was_at_the_call() -> Result<()> {
    let (app, first) = (App::new(), whole_numbers(1, 20_000));
    let (buffer, ones) = (app.buffer(&first), app.ctx.full([first.len()], 1f32)?);
    let x = app.adopt(&buffer);
    let (mut stream, mut bytes) = (app.ctx.stats_stream(DType::F32), vec![0; 4 * first.len()]);
    let segments = Segments::from_runs([vec![(0..100, 1.0)]])?;

    let (sum, histogram, median, dot) = (x.sum(), x.histogram(4), x.median(), ones.dot(&x));
    let (values, doubled, element, filling) = (x.to_vec(), (&x * 2.0).to_vec(), x.get(&[7]), x.read_into(&mut bytes));
    let (masked, rows) = (ones.sum().mask(x.greater(0.0)?), x.reshape([2, -1])?.along([1]).stats());
    let (repeated, pushing) = (x.broadcast_to([3, first.len()])?.sum(), stream.push_array(&x, None));
    let (evaluated, exact) = (x.eval()?, x.sum().exact().to_array()?);
    let (segment, sparse) = (x.by_segments(&segments).apply(ReductionOp::Sum, 0.0)?, x.reshape([2, -1])?.to_sparse());
    let with_put_off = (&x + app.ctx.linspace::<f32>(0.0, 0.0, first.len())? + &exact).eval()?;
    app.fill(&buffer, &vec![1000.0; first.len()]);

    let (all, mut sorted) = (total(&first), first.clone());
    sorted.sort_by(f32::total_cmp);
    assert_eq!([sum.wait()?, dot.wait()?, repeated.wait()? / 3.0, read(&exact)[0].into()], [all; 4]);
    assert_eq!(median.wait()?, total(&sorted[9_999..=10_000]) / 2.0);
    let in_bin = |bin| first.iter().filter(|&&value| ((value + 50.0) as usize / 25).min(3) == bin).count() as u64;
    assert_eq!(histogram.wait()?.counts(), [0, 1, 2, 3].map(in_bin));
    assert_eq!((values.wait()?, read(&evaluated), element.wait()?), (first.clone(), first.clone(), first[7]));
    assert_eq!(doubled.wait()?, zip(&first, &first, |a, b| a + b));
    assert_eq!(read(&with_put_off), zip(&first, &first, |a, _| a + all as f32));
    filling.wait()?;
    assert_eq!(bytes, bytemuck::cast_slice::<_, u8>(&first));
    assert_eq!(masked.wait()?, first.iter().filter(|&&value| value > 0.0).count() as f64);
    assert_eq!(rows.wait()?[1].mean(), Some(total(&first[10_000..]) / 10_000.0));
    assert_eq!(read(&segment.typed()?), [total(&first[..100]) as f32]);
    assert_eq!(sparse.wait()?.nnz(), first.iter().filter(|&&value| value != 0.0).count());
    pushing.wait()?;
    assert_eq!(stream.finish().wait()?.mean(), Some(all / 20_000.0));
    Ok(())
}

#[test]
fn an_expression_goes_on_reading_the_buffer_after_another_had_to_evaluate_it() -> Result<()> {
    let app = App::new();
    let buffer = app.buffer(&[0.0; 16]);
    let costly = app.adopt(&buffer).exp()?;
    let broadcast = &costly * app.ctx.full([4096, 1], 1f32)?;
    assert_eq!(broadcast.max().wait()?, 1.0);
    app.fill(&buffer, &[f32::NEG_INFINITY; 16]);
    assert_eq!([costly.max().wait()?, broadcast.max().wait()?], [0.0; 2]);
    Ok(())
}

#[test]
fn of_two_views_of_an_array_that_is_gone_only_the_last_can_write_the_buffer() -> Result<()> {
    let (app, values) = (App::new(), whole_numbers(8, 8));
    let buffer = app.buffer(&values);
    let whole = app.adopt(&buffer);
    let (mut head, tail) = (whole.slice(s![..4])?, whole.slice(s![4..])?);
    drop(whole);
    assert!(matches!(head.view_mut().assign(&tail), Err(Error::Argument(text)) if text.contains("view_mut")));
    assert_eq!(app.contents(&buffer), values);
    drop(tail);
    head += &head * 0.0 + 1.0;
    assert_eq!(app.contents(&buffer), [zip(&values[..4], &values, |a, _| a + 1.0), values[4..].to_vec()].concat());
    Ok(())
}

#[test]
fn a_write_of_narrow_elements_keeps_the_bytes_beside_them() -> Result<()> {
    let app = App::new();
    for (dtype, start, len) in [(DType::U8, 0, 5), (DType::U8, 257, 6), (DType::U16, 0, 3), (DType::U16, 2, 129)] {
        let values = whole_numbers(9, 100);
        let buffer = app.buffer(&values);
        app.ctx.array_from_wgpu_at(dtype, &[len], buffer.clone(), start as u64)?.view_mut().fill(0)?;
        let mut expected = bytemuck::cast_slice::<_, u8>(&values).to_vec();
        expected[start..][..len * dtype.size()].fill(0);
        assert_eq!(app.adopt(&buffer).to_bytes().wait()?, expected, "{len} of {dtype} from {start}");
    }
    Ok(())
}

#[test]
fn one_buffer_adopted_twice_can_be_written_from_itself() -> Result<()> {
    let (app, values) = (App::new(), whole_numbers(2, 1000));
    let buffer = app.buffer(&values);
    let unrelated = (app.ctx.array(&values)? + 1.0).eval()?;
    let (mut a, b) = (app.adopt(&buffer), app.adopt(&buffer));
    a += b.slice(s![..;-1])?;
    let reversed: Vec<_> = values.iter().rev().copied().collect();
    assert_eq!(app.contents(&buffer), zip(&values, &reversed, |a, b| a + b));
    assert_eq!(read(&unrelated), zip(&values, &values, |a, _| a + 1.0));
    Ok(())
}

#[test]
fn a_call_on_a_destroyed_buffer_fails_alone_and_changes_nothing() -> Result<()> {
    let (app, values) = (App::new(), whole_numbers(3, 64));
    let buffer = app.buffer(&values);
    let destroyed = app.adopt(&buffer);
    app.ctx.synchronize().wait()?;
    buffer.destroy();
    let mut waiting = (app.ctx.array(&values)? * 2.0).eval()?;
    assert!(matches!(waiting.view_mut().assign(&destroyed), Err(Error::Driver(_))));
    assert!(matches!(app.ctx.record(|| destroyed.copy()).and_then(|it| it.run()), Err(Error::Driver(_))));
    assert_eq!(read(&waiting), zip(&values, &values, |a, b| a + b));
    Ok(())
}

#[test]
fn a_write_goes_to_the_buffer_and_leaves_every_other_array_as_it_was() -> Result<()> {
    let (app, old, target) = (App::new(), whole_numbers(4, 301), whole_numbers(5, 301));
    let (buffer, t) = (app.buffer(&old), app.ctx.array(&target)?);
    let mut e = app.adopt(&buffer);
    let blend = &e * 0.75 + &t * 0.25;
    let before = app.ctx.counters().dispatches;
    e.view_mut().assign(blend)?;
    assert_eq!(app.ctx.counters().dispatches, before + 1);
    let blended = zip(&old, &target, |e, t| e * 0.75 + t * 0.25);
    assert_eq!(app.contents(&buffer), blended);

    let (mut clone, mut view, kept, lazy) = (e.clone(), e.reshape([7, 43])?, e.clone(), &e + 1.0);
    clone += 1.0;
    view += 2.0;
    assert_eq!(app.contents(&buffer), blended);
    let reversed = e.slice(s![..;-1])?;
    e.view_mut().assign(reversed)?;
    assert_eq!(app.contents(&buffer), Vec::from_iter(blended.iter().rev().copied()));
    let plus = |term: f32| zip(&blended, &blended, |a, _| a + term);
    assert_eq!([read(&kept), read(&lazy), read(&clone), read(&view)], [0.0, 1.0, 1.0, 2.0].map(plus));

    assert!(matches!(e.view_mut().assign(t.with_nodata(0.0)?), Err(Error::Argument(_))));
    app.fill(&buffer, &old);
    assert_eq!(read(&e), old);
    Ok(())
}

#[test]
fn exporting_a_clone_leaves_the_others_their_own() -> Result<()> {
    let (app, values) = (App::new(), whole_numbers(6, 8));
    let mut x = app.ctx.array(&values)?;
    let (clone, other) = (x.clone(), x.clone());
    let buffer = clone.to_wgpu()?;
    x += 1.0;
    assert_eq!(app.contents(&buffer)[..8], values);
    app.fill(&buffer, &[9.0; 8]);
    assert_eq!((read(&x), read(&other)), (zip(&values, &values, |a, _| a + 1.0), values));

    let own = x.to_wgpu()?;
    x.view_mut().fill(3.0)?;
    assert_eq!(app.contents(&own)[..8], [3.0; 8]);
    Ok(())
}

#[test]
fn an_array_at_an_offset_reads_and_writes_only_its_own_bytes() -> Result<()> {
    let app = App::new();
    for (start, len) in [(1, 5), (3, 200), (64, 7), (68, 130), (128, 172), (299, 1)] {
        let mut expected = whole_numbers(start as u64, 300);
        let buffer = app.buffer(&expected);
        let mut x = app.adopt_at(&buffer, start, len);
        let own = &mut expected[start..][..len];
        assert_eq!((x.sum().wait()?, app.contents(&x.to_wgpu()?)[..len].to_vec()), (total(own), own.to_vec()));
        let (kept, before) = (x.clone(), own.to_vec());
        x *= 2.0;
        x.set(&[-1], 0.5)?;
        own.iter_mut().for_each(|value| *value *= 2.0);
        own[len - 1] = 0.5;
        assert_eq!((read(&x), read(&kept)), (own.to_vec(), before));
        assert_eq!(app.contents(&buffer), expected, "{len} from {start}");
    }
    let at = |len, offset| app.ctx.array_from_wgpu_at(DType::F32, &[len], app.buffer(&[0.0; 4]), offset);
    assert!(matches!(at(1, 2), Err(Error::Argument(_))));
    assert!([at(4, 4), at(0, 16), at(1, u64::MAX - 3)].iter().all(|array| matches!(array, Err(Error::Shape(_)))));
    Ok(())
}

#[test]
fn a_result_has_the_usage_that_the_caller_asks_for() -> Result<()> {
    let (app, values) = (App::new(), whole_numbers(7, 12));
    let (doubled, expected) = (app.ctx.array(&values)? * 2.0, zip(&values, &values, |a, b| a + b));
    let usage = BufferUsages::VERTEX | BufferUsages::UNIFORM | BufferUsages::INDIRECT;
    let buffer = doubled.to_wgpu_with(usage)?;
    assert!(buffer.usage().contains(usage));
    assert_eq!(app.contents(&buffer), expected);

    let mappable = doubled.to_wgpu_with(BufferUsages::MAP_READ)?;
    mappable.map_async(wgpu::MapMode::Read, .., |outcome| outcome.unwrap());
    app.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert_eq!(mappable.get_mapped_range(..).unwrap()[..], *bytemuck::cast_slice::<_, u8>(&expected));
    assert!(doubled.to_wgpu_with(BufferUsages::MAP_WRITE).is_err());
    Ok(())
}
