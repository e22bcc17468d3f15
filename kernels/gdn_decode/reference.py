"""GDN decode in plain torch, in the precision of its arguments."""

import torch
from torch.nn.functional import softplus


def _normalized(x: torch.Tensor) -> torch.Tensor:
    return x * torch.rsqrt((x * x).sum(-1, keepdim=True) + 1e-6)


def gdn_decode_reference(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    a: torch.Tensor,
    b: torch.Tensor,
    dt_bias: torch.Tensor,
    a_log: torch.Tensor,
    read_indices: torch.Tensor,
    write_indices: torch.Tensor,
    state: torch.Tensor,
    out: torch.Tensor,
    *,
    normalize_qk: bool = True,
) -> None:
    live = (read_indices >= 0) & (write_indices >= 0)
    q, k = (x[live, 0].repeat_interleave(v.shape[2] // x.shape[2], dim=1) for x in (q, k))
    if normalize_qk:
        q, k = _normalized(q), _normalized(k)
    q = q * q.shape[-1] ** -0.5

    decay = torch.exp(-torch.exp(a_log) * softplus(a[live, 0] + dt_bias))
    decayed = state[read_indices[live].long()] * decay[..., None, None]
    u = (v[live, 0] - torch.einsum("bhvk,bhk->bhv", decayed, k)) * torch.sigmoid(b[live, 0])[..., None]
    updated = decayed + u[..., None] * k[..., None, :]
    # S q + u (k . q) is the updated state times q: a second route to the kernel's result.
    out[live, 0] = torch.einsum("bhvk,bhk->bhv", updated, q)
    state[write_indices[live].long()] = updated
