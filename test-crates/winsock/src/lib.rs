//! Reaches servers by the calls of Winsock that `std` does not use. The test that runs this fills in the two ports.

pub fn by_name(id: u8) -> String {
    format!("test-{id}")
}

pub fn extended(id: u8) -> String {
    format!("test-{id}")
}

pub fn in_message(id: u8) -> String {
    format!("test-{id}")
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{TcpStream, UdpSocket};
    use std::os::windows::io::{AsRawSocket, FromRawSocket};

    type Address = [u8; 16];
    type ConnectEx = unsafe extern "system" fn(usize, &Address, i32, usize, u32, &mut u32, &mut [usize; 5]) -> i32;

    #[link(name = "ws2_32")]
    extern "system" {
        fn socket(family: i32, kind: i32, protocol: i32) -> usize;
        fn bind(socket: usize, address: &Address, length: i32) -> i32;
        fn setsockopt(socket: usize, level: i32, name: i32, value: usize, length: i32) -> i32;
        fn WSAConnectByNameA(socket: usize, host: *const u8, port: *const u8, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> i32;
        fn WSAIoctl(socket: usize, code: u32, id: &[u32; 4], size: u32, out: &mut usize, room: u32, got: &mut u32, a: usize, b: usize) -> i32;
        fn WSAGetOverlappedResult(socket: usize, overlapped: &mut [usize; 5], size: &mut u32, waits: i32, flags: &mut u32) -> i32;
        fn WSAGetLastError() -> i32;
        fn WSASendMsg(socket: usize, message: &[usize; 7], flags: u32, sent: &mut u32, a: usize, b: usize) -> i32;
    }

    fn loopback(port: u16) -> Address {
        let [high, low] = port.to_be_bytes();
        [2, 0, high, low, 127, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    }

    fn new_socket() -> usize {
        // This has `std` start Winsock.
        UdpSocket::bind("127.0.0.1:0").unwrap();
        unsafe { socket(2, 1, 6) }
    }

    fn delete(socket: usize, key: String) {
        const UPDATE_CONNECT_CONTEXT: i32 = 0x7010;
        unsafe { setsockopt(socket, 0xffff, UPDATE_CONNECT_CONTEXT, 0, 0) };
        let mut server = unsafe { TcpStream::from_raw_socket(socket as u64) };
        server.write_all(format!("delete {key}\n").as_bytes()).unwrap();
        server.read_exact(&mut [0]).unwrap();
    }

    #[test]
    fn connects_by_name() {
        let (socket, host, port) = (new_socket(), b"127.0.0.1\0", b"TCP_PORT\0");
        assert_ne!(unsafe { WSAConnectByNameA(socket, host.as_ptr(), port.as_ptr(), 0, 0, 0, 0, 0, 0) }, 0);
        delete(socket, super::by_name(1));
    }

    #[test]
    fn connects_by_the_extension() {
        const PENDING: i32 = 997;
        let (socket, mut function, mut overlapped) = (new_socket(), 0, [0; 5]);
        let id = [0x25a207b9, 0x4660ddf3, 0xe576e98e, 0x3e06748c];
        unsafe {
            assert_eq!(WSAIoctl(socket, 0xc8000006, &id, 16, &mut function, 8, &mut 0, 0, 0), 0);
            assert_eq!(bind(socket, &loopback(0), 16), 0);
            let connect: ConnectEx = std::mem::transmute(function);
            if connect(socket, &loopback(TCP_PORT), 16, 0, 0, &mut 0, &mut overlapped) == 0 {
                assert_eq!(WSAGetLastError(), PENDING);
                assert_ne!(WSAGetOverlappedResult(socket, &mut overlapped, &mut 0, 1, &mut 0), 0);
            }
        }
        delete(socket, super::extended(1));
    }

    #[test]
    fn sends_a_message() {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let (address, text) = (loopback(UDP_PORT), super::in_message(1));
        let buffer = [text.len(), text.as_ptr() as usize];
        let message = [address.as_ptr() as usize, 16, buffer.as_ptr() as usize, 1, 0, 0, 0];
        assert_eq!(unsafe { WSASendMsg(socket.as_raw_socket() as usize, &message, 0, &mut 0, 0, 0) }, 0);
    }
}
