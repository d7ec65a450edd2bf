//! The values of numbers, characters and strings.

use crate::Result;
use crate::lex::Token;
use crate::syntax::{IntegerType, Number};
use litmuskit_format::Syntax;

/// The value of a number, with the first type that can hold it, of those that its spelling allows.
pub(crate) fn number(token: &Token) -> Result<Number> {
    let written = token.text.to_ascii_lowercase();
    let unsuffixed = written.trim_end_matches(['u', 'l']);
    let suffix = &written[unsuffixed.len()..];
    let (radix, digits) = if let Some(digits) = unsuffixed.strip_prefix("0x") {
        (16, digits)
    } else if let Some(digits) = unsuffixed.strip_prefix("0b") {
        (2, digits)
    } else if unsuffixed.starts_with('0') {
        (8, unsuffixed)
    } else {
        (10, unsuffixed)
    };
    let Ok(value) = u64::from_str_radix(digits, radix) else {
        return Err(token.span.error(fault_in_number(digits, radix)));
    };

    let may_be_narrow = !suffix.contains('l');
    let may_be_signed = !suffix.contains('u');
    // Only a suffix makes a decimal number unsigned.
    let may_be_unsigned = suffix.contains('u') || radix != 10;
    let ty = if may_be_narrow && may_be_signed && i32::try_from(value).is_ok() {
        IntegerType::INT
    } else if may_be_narrow && may_be_unsigned && u32::try_from(value).is_ok() {
        IntegerType {
            bytes: 4,
            is_signed: false,
        }
    } else {
        IntegerType {
            bytes: 8,
            is_signed: may_be_signed && i64::try_from(value).is_ok(),
        }
    };
    Ok(Number {
        bits: value as i64,
        ty,
    })
}

/// Why some digits are no integer.
fn fault_in_number(digits: &str, radix: u32) -> Syntax {
    let exponent = if radix == 16 { 'p' } else { 'e' };
    let are_all = |radix| !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    if digits.contains(['.', exponent]) {
        Syntax::unsupported("floating point")
    } else if are_all(radix) {
        Syntax::invalid("this number does not fit 64 bits")
    } else if radix == 8 && are_all(10) {
        Syntax::invalid("a number that starts with 0 is octal")
    } else {
        Syntax::invalid("this is no number")
    }
}

/// The value of a character constant. A `char` is signed.
pub(crate) fn character(token: &Token) -> Result<Number> {
    let [byte] = bytes_of(token)[..] else {
        let feature = "a character constant that is not one byte";
        return Err(token.span.error(Syntax::unsupported(feature)));
    };
    Ok(Number {
        bits: (byte as i8).into(),
        ty: IntegerType::INT,
    })
}

/// The bytes between the quotes of a constant.
pub(crate) fn bytes_of(token: &Token) -> Vec<u8> {
    let mut rest = &token.text.as_bytes()[1..token.text.len() - 1];
    let mut bytes = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'\\' {
            bytes.push(byte);
        } else if let Some(escaped) = take_escape(&mut rest) {
            bytes.push(escaped);
        }
    }
    bytes
}

/// Reads what follows a backslash. A line break there stands for nothing.
fn take_escape(rest: &mut &[u8]) -> Option<u8> {
    if matches!(rest.first(), Some(b'0'..=b'7')) {
        return Some(take_digits(rest, 8, 3));
    }
    let escaped = match *rest.split_off_first()? {
        b'\n' => return None,
        b'x' => take_digits(rest, 16, 2),
        b'a' => 0x07,
        b'b' => 0x08,
        b'e' => 0x1b,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        other => other,
    };
    Some(escaped)
}

/// Reads at most so many digits, and gives the low byte of their value.
fn take_digits(rest: &mut &[u8], radix: u32, most: usize) -> u8 {
    let mut value = 0;
    for _ in 0..most {
        let Some(digit) = rest
            .first()
            .and_then(|&byte| char::from(byte).to_digit(radix))
        else {
            break;
        };
        value = value * radix + digit;
        *rest = &rest[1..];
    }
    value as u8
}
