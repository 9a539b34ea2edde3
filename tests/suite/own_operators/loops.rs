//! Loops in a user's text, which Mesa 22.3 would cut short if an invocation took many elements.

use super::*;
use crate::support::both_sides;

const STIR: &str = "
    fn stir(x: u32) -> u32 {
        var y = x;
        for (var turn = 0u; turn < 400u + x % 2u; turn++) { y = y * 5u + turn; }
        return y;
    }";

fn stir(x: u32) -> u32 {
    (0..400 + x % 2).fold(x, |y, turn| y.wrapping_mul(5).wrapping_add(turn))
}

#[test]
fn every_kernel_lets_a_loop_make_all_its_turns() -> Result<()> {
    let (values, function) = (words(1, 1 << 16, u32::MAX), function(STIR, "stir").with_cpu(stir)?);
    let stirred = Vec::from_iter(values.iter().map(|&x| stir(x)));
    let looping = reduction(&(XOR.replace("return x;", "return stir(x);") + STIR));
    let (plain, looping) = (reduction(XOR), looping.with_cpu(0, stir, |a, b| a ^ b, |all| !all)?);
    let plain = plain.with_cpu(0, |x: u32| x, |a, b| a ^ b, |all| !all)?;
    let rows = Vec::from_iter(stirred.chunks(1 << 14).map(|row| xor(row.iter().copied())));
    let columns = Vec::from_iter((0..64).map(|first| xor(stirred[first..].iter().copied().step_by(64))));
    let segments = Segments::from_offsets(&[0, 1 << 14, 2 << 14, 3 << 14, 4 << 14])?;
    for ctx in both_sides() {
        let x = ctx.array(&values)?.into_dyn();
        let y = function.apply(&x)?;
        assert!(read::<u32>(Ok(y.clone())) == stirred);
        assert_eq!(y.stats().wait()?.max(), stirred.iter().max().map(|&max| max.into()));
        let upper = stirred.iter().filter(|&&value| value >= 1 << 31).count() as u64;
        assert_eq!(y.histogram(treefold::Bins::even_in(2, 0.0, 2f64.powi(32))).wait()?.counts()[1], upper);
        for (array, reduction) in [(&y, &plain), (&x, &looping)] {
            assert_eq!(array.reduce_with(reduction).wait()?, xor(stirred.iter().copied()).into());
            assert_eq!(read::<u32>(array.reshape([4, -1])?.along([1]).reduce_with(reduction)), rows);
            assert_eq!(read::<u32>(array.reshape([-1, 64])?.along([0]).reduce_with(reduction)), columns);
            assert_eq!(read::<u32>(array.by_segments(&segments).reduce_with(reduction)), rows);
        }
    }
    Ok(())
}

#[test]
fn a_long_segment_lets_loops_in_lift_and_merge_make_all_their_turns() -> Result<()> {
    let wait = "
        fn wait(x: u32, turns: u32) -> u32 {
            var y = x;
            for (var turn = 0u; turn < turns + x % 2u; turn++) { y += 3u; }
            return y - 3u * (turns + x % 2u);
        }";
    let values = words(2, 1 << 17, u32::MAX);
    let x = crate::support::gpu().array(&values)?.by_segments(&Segments::from_offsets(&[0, values.len()])?);
    for text in [XOR.replace("return x;", "return wait(x, 1200u);"), XOR.replace("a ^ b", "wait(a, 400u) ^ b")] {
        assert_eq!(read::<u32>(x.reduce_with(&reduction(&(text + wait)))), [xor(values.iter().copied())]);
    }
    Ok(())
}
