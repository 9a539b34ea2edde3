//! Streams of statistics, segments, histograms and quantile passes, behind one handle.

use std::cell::Cell;
use std::rc::Rc;

use js_sys::Uint8Array;
use treefold::{Bins, DynArray, Error, Histogram, QuantileTally, Summary, WeightedSummary};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::context::{ContextHandle, copy_in};
use crate::convert::{Options, Result, object, unknown, without_nodata};
use crate::job::{Job, job};
use crate::{order, records, reduce};

enum Stream {
    Stats(treefold::Stream<Summary>),
    Segments(treefold::Stream<Vec<WeightedSummary>>),
    Histogram(treefold::Stream<Histogram>),
    Quantiles(treefold::Stream<QuantileTally>),
}

enum Piece {
    Bytes(Vec<u8>, Option<Vec<u8>>),
    Array(DynArray, Option<DynArray>),
}

impl Stream {
    async fn push(&mut self, piece: Piece) -> treefold::Result<()> {
        macro_rules! push {
            ($stream:expr) => {
                match &piece {
                    Piece::Bytes(bytes, mask) => $stream.push_bytes(bytes, mask.as_deref()).await,
                    Piece::Array(array, mask) => $stream.push_array(array, mask.as_ref()).await,
                }
            };
        }
        match self {
            Stream::Stats(stream) => push!(stream),
            Stream::Segments(stream) => push!(stream),
            Stream::Histogram(stream) => push!(stream),
            Stream::Quantiles(stream) => push!(stream),
        }
    }

    async fn finish(self) -> Result<JsValue> {
        Ok(match self {
            Stream::Stats(stream) => records::summary(&stream.finish().await?),
            Stream::Segments(stream) => records::weighted_list(stream.finish().await?),
            Stream::Histogram(stream) => records::histogram(&stream.finish().await?),
            Stream::Quantiles(stream) => object(&[("state", records::store(&stream.finish().await?))]),
        })
    }
}

/// The stream is out of its cell while a push runs.
#[wasm_bindgen]
pub struct StreamHandle(Rc<Cell<Option<Stream>>>);

#[wasm_bindgen]
impl ContextHandle {
    pub fn stream(&self, kind: &str, dtype: &str, options: &Options) -> Result<StreamHandle> {
        let (context, dtype) = (&self.0, dtype.parse()?);
        let stream = match kind {
            "stats" => Stream::Stats(without_nodata!(context.stats_stream(dtype), options)),
            "segments" => {
                Stream::Segments(without_nodata!(context.segmented_stream(dtype, &reduce::segments(options)?), options))
            }
            "histogram" => {
                let bins = order::bins(options).unwrap_or(Bins::even(0));
                Stream::Histogram(without_nodata!(context.histogram_stream(dtype, bins)?, options))
            }
            "quantiles" => {
                let search = records::load(options.get("search").unwrap_or_default())?;
                Stream::Quantiles(without_nodata!(context.quantile_stream(&search), options))
            }
            _ => return Err(unknown(kind)),
        };
        Ok(StreamHandle(Rc::new(Cell::new(Some(stream)))))
    }
}

#[wasm_bindgen]
impl StreamHandle {
    #[wasm_bindgen(js_name = pushBytes)]
    pub fn push_bytes(&self, bytes: &Uint8Array, mask: Option<Uint8Array>) -> Result<Job> {
        self.push(Piece::Bytes(copy_in(bytes)?, mask.as_ref().map(copy_in).transpose()?))
    }

    #[wasm_bindgen(js_name = pushArray)]
    pub fn push_array(&self, array: ArrayHandle, mask: Option<ArrayHandle>) -> Result<Job> {
        self.push(Piece::Array(array.0, mask.map(|mask| mask.0)))
    }

    pub fn finish(&self) -> Result<Job> {
        Ok(job(self.take()?.finish()))
    }

    fn take(&self) -> treefold::Result<Stream> {
        self.0.take().ok_or_else(|| Error::Argument("the stream is finished".into()))
    }

    fn push(&self, piece: Piece) -> Result<Job> {
        let (mut stream, cell) = (self.take()?, self.0.clone());
        Ok(job(async move {
            let outcome = stream.push(piece).await;
            cell.set(Some(stream));
            Ok(outcome.map(|()| JsValue::UNDEFINED)?)
        }))
    }
}
