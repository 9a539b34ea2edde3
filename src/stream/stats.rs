//! Exact statistics of a stream.

use futures_util::future::BoxFuture;

use super::{Goal, Intake, Stream};
use crate::kernels::reduce::exact::{ExactSum, Terms};
use crate::numeric::Nodata;
use crate::{Context, DType, Result, Summary};

impl Context {
    /// Starts the statistics of data that comes in pieces, or is too large for one array.
    ///
    /// ```
    /// use treefold::{Context, DType, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let mut stream = ctx.stats_stream(DType::U16).nodata(0);
    /// stream.push(&[0u16, 10, 20]).wait()?;
    /// stream.push_all((0..1000).map(|_| vec![15u16; 4096])).wait()?;
    /// assert_eq!(stream.finish().wait()?.mean(), Some(15.0));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn stats_stream(&self, dtype: DType) -> Stream<Summary> {
        Stream::new(self, dtype, Box::new(ExactSum::new(dtype, Terms::Stats, None)))
    }
}

impl Goal<Summary> for ExactSum {
    fn leave_out(&mut self, dtype: DType, nodata: Nodata) -> Result<()> {
        *self = ExactSum::new(dtype, Terms::Stats, nodata.keys(dtype)?);
        Ok(())
    }

    fn intake(&mut self) -> Intake<'_> {
        Intake::AnyOrder(self)
    }

    fn finish(self: Box<Self>, context: Context) -> BoxFuture<'static, Result<Summary>> {
        Box::pin(async move { self.summary(&context).await })
    }
}
