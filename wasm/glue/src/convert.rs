//! Values on their way between JavaScript and Rust.

use std::str::FromStr;

use js_sys::{Array, Object, Reflect};
use treefold::{DynArray, Error, Operand, Scalar};
use wasm_bindgen::convert::TryFromJsValue;
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;

#[wasm_bindgen(raw_module = "../host.js")]
extern "C" {
    #[wasm_bindgen(js_name = makeError)]
    fn make_error(code: &str, message: &str) -> JsValue;

    #[wasm_bindgen(js_name = reportPanic)]
    pub fn report_panic(message: &str);
}

/// An error that reaches JavaScript as a `TreefoldError`.
pub struct Failure(Error);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure(error)
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(error): Failure) -> JsValue {
        make_error(error.code(), &error.to_string())
    }
}

pub fn unknown(name: &str) -> Failure {
    Error::Argument(format!("`{name}` is unknown")).into()
}

/// JavaScript has one type of number, so a whole one is an integer and does not promote an array of integers.
pub fn scalar(value: &JsValue) -> Scalar {
    const SAFE_INTEGERS: f64 = (1u64 << 53) as f64;
    match value.as_f64() {
        Some(number) if number.abs() < SAFE_INTEGERS && (number as i64 as f64).to_bits() == number.to_bits() => {
            Scalar::Int(number as i64)
        }
        Some(number) => Scalar::Float(number),
        None => match (i64::try_from(value.clone()), u64::try_from(value.clone())) {
            (Ok(integer), _) => Scalar::Int(integer),
            (_, Ok(integer)) => Scalar::UInt(integer),
            _ => Scalar::Bool(value.is_truthy()),
        },
    }
}

/// A `bigint` for an integer or a truth value, and a `number` for a float.
pub fn from_scalar(value: Scalar) -> JsValue {
    value.to_integer().map_or_else(|| value.to_f64().into(), JsValue::from)
}

pub fn from_count(count: u64) -> JsValue {
    (count as f64).into()
}

/// Takes the array out of a handle that JavaScript has given up.
pub fn take_array(value: &JsValue) -> Option<DynArray> {
    let handle = value.is_object().then(|| ArrayHandle::try_from_js_value(value.clone()).ok())?;
    handle.map(|handle| handle.0)
}

pub fn operand(value: &JsValue) -> Operand {
    take_array(value).map_or_else(|| scalar(value).into(), Operand::from)
}

pub fn numbers(value: &JsValue) -> Vec<f64> {
    js_sys::Float64Array::new(value).to_vec()
}

pub fn object(fields: &[(&str, JsValue)]) -> JsValue {
    let object = Object::new();
    for (name, value) in fields {
        // A new plain object takes any property.
        let _ = Reflect::set(&object, &JsValue::from_str(name), value);
    }
    object.into()
}

#[wasm_bindgen]
extern "C" {
    /// A plain object of checked options.
    #[wasm_bindgen(typescript_type = "object")]
    pub type Options;

    #[wasm_bindgen(method, indexing_getter)]
    fn property(this: &Options, name: &str) -> JsValue;
}

impl Options {
    pub fn get(&self, name: &str) -> Option<JsValue> {
        Some(self.property(name)).filter(|value| !value.is_undefined())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.property(name).is_truthy()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.property(name).as_f64()
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.number(name).map(|number| number as usize)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.property(name).as_string()
    }

    pub fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.text(name).map(|text| text.parse()).transpose()?)
    }

    pub fn scalar(&self, name: &str) -> Option<Scalar> {
        self.get(name).as_ref().map(scalar)
    }

    pub fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        self.get(name).as_ref().map(numbers)
    }

    /// It can be taken once.
    pub fn array(&self, name: &str) -> Option<DynArray> {
        take_array(&self.property(name))
    }

    pub fn list(&self, name: &str) -> Option<Array> {
        self.get(name).map(JsCast::unchecked_into)
    }
}

/// Calls a builder's method for each option that is there: `set!(builder, option => method, ...)`.
macro_rules! set {
    ($builder:expr $(, $option:expr => $method:ident)* $(,)?) => {{
        let mut builder = $builder;
        $(if let Some(value) = $option {
            builder = builder.$method(value);
        })*
        builder
    }};
}

/// Calls a builder's method for each flag that is set.
macro_rules! switch {
    ($builder:expr, $options:expr $(, $flag:literal => $method:ident)*) => {{
        let mut builder = $builder;
        $(if $options.flag($flag) {
            builder = builder.$method();
        })*
        builder
    }};
}

/// Applies the options `nodata` and `nodataRange` to a request or a stream.
macro_rules! without_nodata {
    ($builder:expr, $options:expr) => {{
        let builder = $crate::convert::set!($builder, $options.scalar("nodata") => nodata);
        match $options.list("nodataRange") {
            Some(ends) => builder.nodata_range($crate::convert::scalar(&ends.get(0)), $crate::convert::scalar(&ends.get(1))),
            None => builder,
        }
    }};
}

/// As `without_nodata!`, and the option `mask` too.
macro_rules! filtered {
    ($builder:expr, $options:expr) => {
        $crate::convert::set!($crate::convert::without_nodata!($builder, $options), $options.array("mask").as_ref() => mask)
    };
}

pub(crate) use {filtered, set, switch, without_nodata};
