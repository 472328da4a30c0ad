// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface IRouter {
    function swapExactETHForTokens(uint256, address[] calldata, address, uint256)
        external payable returns (uint256[] memory);
}

contract Seller {
    IRouter public immutable router;

    constructor(IRouter router_) {
        router = router_;
    }

    function sell(address[] calldata path) external payable {
        router.swapExactETHForTokens{value: msg.value}(0, path, msg.sender, block.timestamp);
    }
}
