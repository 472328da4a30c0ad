// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IPair {
    function token0() external view returns (address);
    function getReserves() external view returns (uint112, uint112, uint32);
}

contract Depth {
    function reserveOf(IPair pair, address token) external view returns (uint256) {
        require(token != address(0), "no token");
        (uint112 first, uint112 second, ) = pair.getReserves();
        return token == pair.token0() ? first : second;
    }
}
