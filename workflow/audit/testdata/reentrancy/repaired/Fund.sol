// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

contract Fund {
    mapping(address => uint256) public shares;
    uint256 public supply;
    uint256 public assets;
    bool private busy;

    function sharePrice() public view returns (uint256) {
        return supply == 0 ? 1e18 : (assets * 1e18) / supply;
    }

    function join() external payable {
        require(!busy, "busy");
        uint256 minted = (msg.value * 1e18) / sharePrice();
        shares[msg.sender] += minted;
        supply += minted;
        assets += msg.value;
    }

    function leave(uint256 count) external {
        require(!busy, "busy");
        busy = true;
        uint256 amount = (count * assets) / supply;
        shares[msg.sender] -= count;
        supply -= count;
        assets -= amount;
        (bool ok, ) = msg.sender.call{value: amount}("");
        require(ok, "send failed");
        busy = false;
    }
}
