//! Three suites run every line of this, and check every function. Only `--deep` tells them apart.

pub fn postage(grams: u32, zone: u32) -> u32 { //~ loose=checked one-input=checked varied=checked
    let steps = grams.min(2000) / 100;
    let bulky = u32::from(grams >= 1000) * 250;
    120 + steps * 15 * zone + bulky
}

pub fn days(zone: u32, express: bool) -> u32 { //~ loose=checked one-input=checked varied=checked
    let usual = 2 + zone * 2;
    usual - u32::from(express && zone < 3)
}
