//! The conversation with one Python process.
//!
//! A message is a line: a name, a space and JSON. `return` and `raise` answer the last call, and
//! any other name is a call, which either side may make while it waits. Strings carry raw bytes.

use super::callbacks::Callbacks;
use crate::stop::{Expired, Watch};
use bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

pub(super) struct Channel {
    pub socket: UnixStream,
    received: Vec<u8>,
}

pub(super) enum Broken {
    /// The process has ended.
    Closed,
    Expired,
    Raised(String),
}

struct RawBytes;

impl serde_json::ser::Formatter for RawBytes {
    fn write_byte_array<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        bytes: &[u8],
    ) -> io::Result<()> {
        writer.write_all(b"\"")?;
        for &byte in bytes {
            match byte {
                b'"' | b'\\' | ..b' ' => write!(writer, "\\u{byte:04x}")?,
                _ => writer.write_all(&[byte])?,
            }
        }
        writer.write_all(b"\"")
    }
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), RawBytes);
    value.serialize(&mut serializer).expect("plain data");
    serializer.into_inner()
}

pub(super) fn decode<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    serde_json::from_slice(json)
        .map_err(|why| format!("a value from Python has the wrong type: {why}"))
}

impl Channel {
    pub(super) fn new(socket: UnixStream) -> Self {
        Channel { socket, received: Vec::new() }
    }

    pub(super) fn call<T: DeserializeOwned>(
        &mut self,
        name: &str,
        arguments: &impl Serialize,
        callbacks: &mut Callbacks,
    ) -> Result<T, Broken> {
        self.send(name, &encode(arguments))?;
        decode(&self.serve(callbacks)?).map_err(Broken::Raised)
    }

    /// Answers calls until an answer comes.
    pub(super) fn serve(&mut self, callbacks: &mut Callbacks) -> Result<Vec<u8>, Broken> {
        loop {
            let line = self.receive(callbacks.watch)?;
            match line.split_once_str(" ").ok_or(Broken::Closed)? {
                (b"return", json) => return Ok(json.to_vec()),
                (b"raise", json) => {
                    let message = decode::<bstr::BString>(json).map(|text| text.to_string());
                    return Err(Broken::Raised(message.unwrap_or_else(|why| why)));
                }
                (name, json) => match callbacks.answer(&name.to_str_lossy(), json) {
                    Ok(json) => self.send("return", &json)?,
                    Err(message) => self.send("raise", &encode(&message))?,
                },
            }
        }
    }

    fn send(&mut self, name: &str, json: &[u8]) -> Result<(), Broken> {
        self.socket
            .write_all(&[name.as_bytes(), b" ", json, b"\n"].concat())
            .map_err(|_| Broken::Closed)
    }

    fn receive(&mut self, watch: Watch) -> Result<Vec<u8>, Broken> {
        // The two sides take turns, so a message ends where the data does.
        while self.received.last() != Some(&b'\n') {
            watch.until_readable(&self.socket).map_err(|Expired| Broken::Expired)?;
            let mut buffer = [0; 1 << 14];
            match self.socket.read(&mut buffer) {
                Ok(0) | Err(_) => return Err(Broken::Closed),
                Ok(count) => self.received.extend(&buffer[..count]),
            }
        }
        Ok(std::mem::take(&mut self.received))
    }
}
