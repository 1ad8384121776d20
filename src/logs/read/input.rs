//! A file's text, whatever it was compressed with. Its first bytes decide, not its name.

use std::io::{self, BufReader, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

pub type Input = Box<dyn Read + Send>;

pub fn decompressed(mut raw: Input) -> io::Result<Input> {
    let mut start = Vec::new();
    raw.by_ref().take(4).read_to_end(&mut start)?;
    let whole = Cursor::new(start.clone()).chain(raw);
    let refuse = |what| Err(io::Error::other(format!("expected UTF-8 text, plain or in gzip or zstd, found {what}")));
    match *start {
        [0x1f, 0x8b, ..] => Ok(Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, whole)))),
        // The second is a frame that decoders skip, with which `pzstd` begins.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Ok(Box::new(zstd::Decoder::new(whole)?)),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => refuse("UTF-16; save it as UTF-8"),
        [b'B', b'Z', b'h', _] | [0xfd, b'7', b'z', b'X'] | [b'P', b'K', 3, 4] => {
            refuse("another archive; unpack it, or pipe it to -")
        }
        _ => Ok(Box::new(whole)),
    }
}
