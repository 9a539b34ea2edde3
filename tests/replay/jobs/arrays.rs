//! Loads and stores.

use super::*;
use crate::s;

pub(in crate::replay) fn views(jobs: &mut Jobs) {
    for dtype in [U8, I16, U32, I64] {
        jobs.exact(format!("transpose of {dtype}"), move |ctx| {
            elements(Data::new(ctx).bits(dtype, &[67, 45])?.transpose())
        });
        jobs.exact(format!("writes to views of {dtype}"), move |ctx| {
            let mut data = Data::new(ctx);
            let (mut x, row) = (data.bits(dtype, &[37, 61])?, data.bits(dtype, &[30])?);
            x.view_mut().slice(s![.., 1..;2])?.update(|old| Ok(old + row))?;
            x.view_mut().reshape([37 * 61])?.slice(s![..2001])?.update(|old| Ok(!old))?;
            elements(Ok(x))
        });
    }
    jobs.exact("a long reversed view", |ctx| elements(Data::new(ctx).bits(U32, &[LEN])?.flip(0)));
}
