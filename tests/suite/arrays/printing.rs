//! `Display`.

use treefold::{Result, f16};

use crate::support::{both_sides, cpu};

#[test]
fn small_arrays_show_every_element() -> Result<()> {
    for ctx in both_sides() {
        let x = ctx.range(-1, 7, 1)?.reshape([2, 2, 2])?;
        assert_eq!((&x * 2).to_string(), "[[[-2,  0],\n  [ 2,  4]],\n\n [[ 6,  8],\n  [10, 12]]]");
        assert_eq!(x.with_nodata(1)?.reshape([-1])?.to_string(), "[-1,  0, --,  2,  3,  4,  5,  6]");
    }
    let reals = cpu().array(&[0.1f32, 1e30, f32::NAN, -0.0])?;
    assert_eq!(reals.to_string(), "[ 0.1, 1e30,  NaN, -0.0]");
    assert_eq!(reals.cast::<f16>()?.to_string(), "[ 0.1,  inf,  NaN, -0.0]");
    assert_eq!(format!("{:.2}", cpu().array(&[0.126, 10.0])?), "[ 0.13, 10.00]");
    assert_eq!(cpu().full([], true)?.to_string(), "true");
    assert_eq!(cpu().zeros::<u8>([3, 0])?.to_string(), "[]");
    let line = cpu().full([20], 100u8)?.to_string();
    assert_eq!(line, format!("[{},\n {}]", ["100"; 14].join(", "), ["100"; 6].join(", ")));
    Ok(())
}

#[test]
fn a_large_array_shows_and_reads_only_its_edges() -> Result<()> {
    for ctx in both_sides() {
        let x = ctx.range(0, 2000, 1)?.reshape([-1, 2])?.transpose()?;
        let expected = "[[   0,    2,    4, ..., 1994, 1996, 1998],\n [   1,    3,    5, ..., 1995, 1997, 1999]]";
        assert_eq!(x.to_string(), expected);
    }
    let endless = cpu().array(&[7u8])?.broadcast_to([1 << 40, 1])?;
    assert_eq!(endless.to_string(), "[[7],\n [7],\n [7],\n ...,\n [7],\n [7],\n [7]]");
    Ok(())
}

#[test]
fn an_array_that_carries_an_error_shows_it() -> Result<()> {
    let wrong = cpu().array(&[1, 2])? + cpu().array(&[1, 2, 3])?;
    assert_eq!(wrong.to_string(), "Array<int32>[2] (wrong shape: the shapes [2] and [3] do not broadcast together)");
    Ok(())
}
