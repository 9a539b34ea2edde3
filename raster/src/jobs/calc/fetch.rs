//! The samples of a tile, on their way to the host.

use treefold::{DynArray, Result};

use crate::pipeline::trailing::Trailing;
use crate::pixels::buffer::Buffer;

/// The samples of an array, and the number of them that have no value.
pub(super) struct Fetch {
    samples: Trailing<Buffer>,
    masked: Option<Trailing<u64>>,
}

impl Fetch {
    pub fn start(array: &DynArray, mut buffer: Buffer) -> Result<Self> {
        let count = array.is_masked().then(|| array.has_value()).transpose()?.map(|it| it.count_nonzero());
        let (context, len, values) = (array.context(), array.len(), array.unmasked());
        Ok(Self {
            masked: count.map(|count| Trailing::start(context, async move { Ok(len as u64 - count.await?) })),
            samples: Trailing::start(context, async move {
                values.read_into(buffer.resized(len * values.dtype().size())).await.map(|()| buffer)
            }),
        })
    }

    pub fn finish(self) -> Result<(Buffer, u64)> {
        Ok((self.samples.finish()?, self.masked.map_or(Ok(0), Trailing::finish)?))
    }
}
