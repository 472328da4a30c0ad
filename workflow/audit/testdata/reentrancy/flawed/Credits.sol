// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Credits {
    mapping(address => uint256) public credit;
    bool private busy;

    modifier locked() {
        require(!busy, "busy");
        busy = true;
        _;
        busy = false;
    }

    function buy() external payable locked {
        credit[msg.sender] += msg.value;
    }

    function give(address to, uint256 amount) external {
        credit[msg.sender] -= amount;
        credit[to] += amount;
    }

    function cashOut() external locked {
        uint256 amount = credit[msg.sender];
        (bool ok, ) = msg.sender.call{value: amount}("");
        require(ok, "send failed");
        credit[msg.sender] = 0;
    }
}
