/// A cursor over binary data that reports where it falls short.
pub(super) struct Bytes<'a> {
    rest: &'a [u8],
    pub big_endian: bool,
}

impl<'a> Bytes<'a> {
    pub fn little_endian(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, big_endian: false }
    }

    pub fn big_endian(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, big_endian: true }
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8], String> {
        let left = self.rest.len();
        self.rest.split_off(..len).ok_or_else(|| format!("cut short: {len} bytes are needed and {left} are left"))
    }

    pub fn u8(&mut self) -> Result<u8, String> {
        self.word().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16, String> {
        self.word().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, String> {
        self.word().map(u32::from_le_bytes)
    }

    pub fn f64(&mut self) -> Result<f64, String> {
        self.word().map(f64::from_le_bytes)
    }

    /// A count of `things` that take at least `size` bytes each.
    pub fn count(&mut self, things: &str, size: usize) -> Result<usize, String> {
        let (count, left) = (self.u32()? as usize, self.rest.len());
        if count > left / size {
            return Err(format!("{count} {things} are declared, but only {left} bytes follow"));
        }
        Ok(count)
    }

    /// The next bytes, the least significant first.
    fn word<const N: usize>(&mut self) -> Result<[u8; N], String> {
        let mut word = [0; N];
        word.copy_from_slice(self.take(N)?);
        if self.big_endian {
            word.reverse();
        }
        Ok(word)
    }
}
