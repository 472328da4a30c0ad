// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IToken {
    function transfer(address, uint256) external returns (bool);
}

contract Payer {
    address public immutable pool;
    IToken public immutable token0;

    constructor(address pool_, IToken token0_) {
        pool = pool_;
        token0 = token0_;
    }

    function uniswapV3SwapCallback(int256 owed0, int256, bytes calldata) external {
        require(owed0 > 0, "nothing owed");
        require(token0.transfer(msg.sender, uint256(owed0)), "transfer failed");
    }
}
