fn main() { //~ system=checked unit=not-covered
    let numbers: Vec<u32> = std::env::args().skip(1).map(|word| word.parse().unwrap()).collect();
    let cents = fare::discount(fare::base(numbers[0]), numbers[1]) + fare::surcharge(numbers[2]);
    println!("{}", fare::ticket(cents));
}
