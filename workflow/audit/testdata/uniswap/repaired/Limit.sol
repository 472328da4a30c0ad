// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IPair {
    function token0() external view returns (address);
    function getReserves() external view returns (uint112, uint112, uint32);
}

interface IAverage {
    function consult(address token, uint256 amount) external view returns (uint256);
}

contract Limit {
    IPair public immutable pair;
    IAverage public immutable average;

    constructor(IPair pair_, IAverage average_) {
        pair = pair_;
        average = average_;
    }

    function mayBorrow(uint256 token0Pledged) external view returns (uint256) {
        return average.consult(pair.token0(), token0Pledged) / 2;
    }
}
