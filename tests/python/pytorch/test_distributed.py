"""Two processes over gloo, on this machine."""

import os

import torch
from torch import distributed
from torch.testing import assert_close

import plica
import plica.torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.mix = torch.nn.Linear(4, 4, dtype=torch.float64)

    def forward(self, images):
        rates = self.mix(torch.nn.functional.unfold(images, 2).mT).exp()
        return (plica.fold(rates.mT, 5, 2).lgamma().tril() + plica.digamma(images)).mean()


def gradients(model, images):
    model(images).backward()
    return [each.grad for each in model.parameters()]


def work(rank, store, device):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo" if os.uname().sysname == "Linux" else "lo0"
    distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    from torch.distributed.device_mesh import DeviceMesh
    from torch.distributed.tensor import DTensor, Replicate, Shard

    torch.manual_seed(1)
    images = (1 + torch.rand(4, 1, 5, 5, dtype=torch.float64)).to(device)
    alone = gradients(Model().to(device), images)
    plica.torch.enable()
    parallel = torch.nn.parallel.DistributedDataParallel(Model().to(device))
    assert_close(gradients(parallel, images.chunk(2)[rank]), alone)

    mesh = DeviceMesh.from_group(distributed.group.WORLD, device)
    for function in (
        plica.lgamma,
        plica.digamma,
        plica.trigamma,
        plica.rgamma,
        lambda x: plica.polygamma(4, x),
        lambda x: plica.nb_log_prob(3, x, 2 * x),
        torch.lgamma,
    ):
        local = images[rank].clone().requires_grad_()
        result = function(DTensor.from_local(local, mesh, [Shard(1)]))
        assert result.placements == (Shard(1),)
        ours, expected = result.to_local(), function(local)
        assert_close(
            (ours, torch.autograd.grad(ours.sum(), local)),
            (expected, torch.autograd.grad(expected.sum(), local)),
        )

    # A sum across the shards is partial, and so is the gradient of what they share.
    def step(counts, mu, theta):
        total = plica.nb_log_prob(counts, mu, theta.requires_grad_(), sum_over="all")
        return total, torch.autograd.grad(total, theta)[0]

    theta = images[0, 0, 0].clone()
    sharded = DTensor.from_local(images.chunk(2)[rank], mesh, [Shard(0)])
    found = step(sharded.floor(), sharded, DTensor.from_local(theta, mesh, [Replicate()]))
    assert all(each.placements[0].is_partial() for each in found)
    assert_close([each.full_tensor() for each in found], list(step(images.floor(), images, theta)))

    # Each shard draws its part of the whole, whatever its own generator holds.
    # They are not gathered, because gloo crashes at that on CUDA.
    for draw in plica.gamma_sample, plica.dirichlet_sample:
        assert torch.equal(draw(sharded, rng=3).to_local(), draw(images, rng=3).chunk(2)[rank])
        torch.manual_seed(0)
        expected = draw(images)
        torch.manual_seed(rank)
        assert torch.equal(draw(sharded).to_local(), expected.chunk(2)[rank])
    distributed.destroy_process_group()


def test_data_parallel_gradients_and_sharded_tensors(tmp_path, torch_device):
    torch.multiprocessing.spawn(work, (tmp_path / "store", torch_device), nprocs=2)
